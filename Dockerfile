ARG BASE=python:3.11-slim

FROM ${BASE} AS build
# "yes" adds Dask, for KNN_SCHEDULER and for workers that run this same image.
ARG WITH_DASK=no
# "yes" adds the text model, so that texts can be compared by meaning with no network.
ARG WITH_TEXT=no
# Another model's name on Hugging Face, or the absolute path of a folder that will be mounted.
ARG KNN_TEXT_MODEL=
ENV PATH=/opt/knn/bin:$PATH PIP_NO_CACHE_DIR=1
WORKDIR /src
COPY requirements.txt requirements-dev.txt ./
RUN python3 -m venv /opt/knn \
    && pip install -r requirements.txt \
    && if [ "$WITH_DASK" = yes ]; then pip install -c requirements-dev.txt "distributed==2026.*"; fi
COPY . .
RUN pip install --no-deps . \
    && if [ "$WITH_TEXT" = yes ]; then \
        pip install -c requirements-dev.txt ".[text]" \
        && mkdir /opt/knn/models \
        && case "$KNN_TEXT_MODEL" in /*) ;; *) HF_HOME=/opt/knn/models python -m knncore.space.text ;; esac \
        && chmod -R a+rX /opt/knn/models; \
    fi \
    && pip uninstall -y pip setuptools

# The kernels are compiled twice: for any CPU, and for those with AVX2. The start script picks.
WORKDIR /
RUN export NUMBA_CACHE_DIR=/opt/knn/kernels NUMBA_CPU_FEATURES="" \
    && for cpu in generic "$(/src/deploy/cpu-level)"; do \
        NUMBA_CPU_NAME=$cpu python -c "from knn_explorer.jobs.warming import warm_kernels as w; w()" \
        || exit 1; \
    done \
    && chmod -R a+rX /opt/knn/kernels \
    && cp /src/deploy/cpu-level /src/deploy/start /src/deploy/healthy /opt/knn/bin/

FROM ${BASE}
ARG KNN_TEXT_MODEL=
COPY --from=build /opt/knn /opt/knn
# A new volume takes this folder's owner and permissions.
RUN install -d -o 10001 -g 10001 -m 700 /store
VOLUME /store
# Few malloc arenas, or each visitor's thread would keep the memory that it has freed.
ENV PATH=/opt/knn/bin:$PATH \
    HF_HOME=/opt/knn/models \
    HOME=/tmp \
    KNN_HOME=/store \
    KNN_IN_IMAGE=yes \
    KNN_TEXT_MODEL=${KNN_TEXT_MODEL} \
    MALLOC_ARENA_MAX=2 \
    PYTHONDONTWRITEBYTECODE=1 \
    STREAMLIT_SERVER_ADDRESS=0.0.0.0 \
    STREAMLIT_SERVER_HEADLESS=true \
    STREAMLIT_SERVER_PORT=8501
USER 10001:10001
WORKDIR /tmp
EXPOSE 8501
HEALTHCHECK --interval=30s --timeout=10s --start-period=30s CMD ["healthy"]
ENTRYPOINT ["start"]
CMD ["knn-explorer"]
