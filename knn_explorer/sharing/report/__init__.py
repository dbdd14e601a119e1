"""The report: a summary page, then a folded appendix, in the pages' own sentences and figures."""

from knn_explorer.session.workspace import Workspace
from knn_explorer.sharing.document import Document, Section
from knn_explorer.sharing.report import appendix, rows, summary
from knncore import KNNError


def report(work: Workspace, with_rows: bool) -> str:
    """Without `with_rows`, nothing in the file stands for a single row."""
    page = Document(f"Nearest neighbours on {work.source.title}")
    page.subtitle(summary.model_sentence(work))
    for heading, section in summary.sections(work, with_rows).items():
        page.heading(heading)
        _write(section, page, work)
    page.note(f"Made with KNN Explorer. It {'shows' if with_rows else 'holds no'} single rows.")
    page.heading("Appendix", on_new_page=True)
    folded = appendix.sections(work) | (rows.sections(work) if with_rows else {})
    for heading, section in folded.items():
        with page.folded(heading):
            _write(section, page, work)
    return page.html()


def _write(section: Section, page: Document, work: Workspace) -> None:
    try:
        section(page, work)
    except KNNError as error:
        page.note(str(error))
