"""Build the Dockerfile with buildah and use the result from a browser, with no Docker engine.

Run as root on Debian, with buildah and debootstrap: `python -m scripts.check_image`.
A debootstrap tree with Debian's Python stands in for the base image, so no registry is needed.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import expect, sync_playwright

from tests.browser import driving

BUILDAH = ["buildah", "--storage-driver", "vfs"]
BASE, IMAGE = "knn-stand-in-base", "knn-explorer"
USER = 10001
CERTIFICATES = "etc/ssl/certs/ca-certificates.crt"


def buildah(*arguments: str) -> str:
    return subprocess.check_output([*BUILDAH, *arguments], text=True).strip()


def make_base() -> None:
    with tempfile.TemporaryDirectory() as tree:
        packages = "--include=python3,python3-venv,ca-certificates"
        subprocess.run(["debootstrap", "--variant=minbase", packages, "bookworm", tree], check=True)
        # So that pip trusts whatever this machine trusts.
        shutil.copy(f"/{CERTIFICATES}", Path(tree, CERTIFICATES))
        Path(tree, "etc/pip.conf").write_text(f"[global]\ncert = /{CERTIFICATES}\n")
        container = buildah("from", "scratch")
        buildah("add", container, tree, "/")
        buildah("config", "--env", "PATH=/usr/local/bin:/usr/bin:/bin", container)
        buildah("commit", "--rm", container, BASE)


def use(container: str, command: list[str], cpu: str | None) -> None:
    """Serve under a sub-path, from a root that the image's user can't write to."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        tempfile.TemporaryDirectory() as store,
        tempfile.TemporaryFile("w+") as log,
    ):
        Path(scratch).chmod(0o1777)
        os.chown(store, USER, USER)
        variables = {
            "STREAMLIT_SERVER_ADDRESS": "127.0.0.1",
            "STREAMLIT_SERVER_BASE_URL_PATH": "tools/knn",
            "NUMBA_DEBUG_CACHE": "1",
            "PYTHONUNBUFFERED": "1",
        } | ({"NUMBA_CPU_NAME": cpu} if cpu else {})
        run = [*BUILDAH, "run", "--isolation", "chroot", "--volume", f"{scratch}:/tmp"]
        run += ["--volume", f"{store}:/store", "--env=KNN_HOME=/store"]
        run += [f"--env={name}={value}" for name, value in variables.items()]
        serving = driving.serving(
            command=[*run, container, "--", *command], path="/tools/knn", log=log
        )
        with serving as (url, _), sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=driving.chromium_path(), args=driving.CHROMIUM_FLAGS
            )
            page = browser.new_page()
            driving.visit(page, f"{url}/?data=california")
            expect(page.locator(".sentence")).to_contain_text("RMSE")
            driving.go_to(page, "Choose K")
            expect(driving.lead(page)).to_contain_text("K=13 is best")
            rows = "".join(f"{at % 7},{at % 5},{'ab'[at % 7 > 3]}\n" for at in range(60))
            driving.upload(page, "small.csv", f"x,y,class\n{rows}")
            assert b"mean_accuracy" in driving.download(page, "Curve as CSV")
            driving.go_to(page, "Tune")
            driving.press(page, "Find the best model")
            expect(driving.lead(page)).to_contain_text("Tuning")
            assert list(Path(store, "files").iterdir()), "the upload is not in the store"
            port = url.split(":")[2].split("/")[0]
            subprocess.run(
                [*run, f"--env=STREAMLIT_SERVER_PORT={port}", container, "healthy"], check=True
            )
        log.seek(0)
        said = log.read()
        assert "data loaded" in said and "data saved" not in said, "a kernel was compiled at start"
        writable = ["find", "/", "-xdev", "-writable", "-type", "d", "-not", "-path", "*/tmp*"]
        writable += ["-not", "-path", "/store*"]
        found = subprocess.run([*run, container, "--", *writable], capture_output=True, text=True)
        print(f"CPU target {cpu or 'as detected'}: served, healthy, nothing compiled.")
        print("Writable besides /tmp and the store:", found.stdout.split() or "nothing")


def main() -> None:
    subprocess.run([Path(sys.executable).with_name("hadolint"), "Dockerfile"], check=True)
    if BASE not in buildah("images"):
        make_base()
    build = ["bud", "--isolation", "chroot", "--format", "docker", "--build-arg", f"BASE={BASE}"]
    subprocess.run([*BUILDAH, *build, "--tag", IMAGE, "."], check=True)
    config = json.loads(buildah("inspect", "--type", "image", IMAGE))["Docker"]["config"]
    container = buildah("from", IMAGE)
    try:
        for cpu in (None, "generic"):
            use(container, config["Entrypoint"] + config["Cmd"], cpu)
    finally:
        buildah("rm", container)


if __name__ == "__main__":
    main()
