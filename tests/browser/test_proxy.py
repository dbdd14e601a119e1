"""The team recipe's own Caddyfile, on loopback, in front of the real app."""

import base64
import http.client
import os
import shutil
import ssl
import subprocess
import time

import pytest
from playwright.sync_api import expect

from tests.app.tables import AWKWARD
from tests.browser.driving import ROOT, WEBSOCKET, free_port, lead, upload, visit

PASSWORD = "only for this test"


@pytest.fixture(scope="module")
def caddy(url, tmp_path_factory):
    """A function that starts Caddy with a password hash, and the port that it listens on."""
    if shutil.which("caddy") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Caddy: apt install caddy.")
    home, port = tmp_path_factory.mktemp("caddy"), free_port()
    on_loopback = (
        "admin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1"
    )
    (home / "Caddyfile").write_text(f'{{\n{on_loopback}\n}}\nimport "{ROOT}/deploy/Caddyfile"\n')

    def start(password_hash):
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "KNN_HOST": f"localhost:{port}",
            "KNN_UPSTREAM": url.removeprefix("http://"),
            "KNN_PASSWORD_HASH": password_hash,
        }
        with (home / "log").open("w") as log:
            return subprocess.Popen(["caddy", "run"], cwd=home, env=variables, stderr=log)

    return start, port, home / "log"


@pytest.fixture(scope="module")
def port(caddy):
    start, port, _ = caddy
    hashing = ["caddy", "hash-password", "--plaintext", PASSWORD]
    process = start(subprocess.check_output(hashing, text=True).strip())
    try:
        for _ in range(300):
            try:
                status(port, "GET", "/")
                break
            except OSError:
                time.sleep(0.1)
        yield port
    finally:
        process.kill()


def status(port, method, route, password=None, headers=None):
    headers = dict(headers or {})
    if password is not None:
        headers["Authorization"] = f"Basic {base64.b64encode(f'team:{password}'.encode()).decode()}"
    any_certificate = ssl.create_default_context()
    any_certificate.check_hostname, any_certificate.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection("localhost", port, context=any_certificate, timeout=60)
    connection.request(method, route, headers=headers)
    return connection.getresponse().status


def test_the_proxy_refuses_to_start_without_a_password(caddy):
    start, _, log = caddy
    assert start("").wait(60) != 0
    assert "password cannot be empty" in log.read_text()


def test_a_signed_in_browser_uploads_and_downloads_and_every_route_refuses_others(new_page, port):
    credentials = {"username": "team", "password": PASSWORD}
    page = new_page(ignore_https_errors=True, http_credentials=credentials)
    puts = []
    page.on("request", lambda request: request.method == "PUT" and puts.append(request.url))
    visit(page, f"https://localhost:{port}/choose-k")
    upload(page, "mine.csv", AWKWARD["gaps, regression"].to_csv(index=False))
    expect(lead(page)).to_contain_text("RMSE")
    with page.expect_download() as started:
        page.get_by_role("button", name="Curve as CSV").click()
    assert b"mean_rmse" in started.value.path().read_bytes()

    media, upload_route = (u.partition(str(port))[2] for u in (started.value.url, puts[0]))
    assert status(port, "GET", media, PASSWORD) == 200
    assert status(port, "GET", "/_stcore/stream", PASSWORD, WEBSOCKET) == 101
    for route in ("/", "/choose-k?k=3", "/_stcore/health", "/favicon.png", media):
        assert status(port, "GET", route) == 401
    assert status(port, "GET", media, "a wrong password") == 401
    assert status(port, "PUT", upload_route) == 401
    assert status(port, "GET", "/_stcore/stream", headers=WEBSOCKET) == 401
