"""The team recipe's own Caddyfile, on loopback, in front of the real app."""

import base64
import http.client
import json
import os
import shlex
import shutil
import ssl
import subprocess
import time
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect

from knn_explorer.session.tab import COOKIE
from knncore import load_model, predict_file
from tests.app.tables import AWKWARD
from tests.browser.driving import (
    ROOT,
    WEBSOCKET,
    download,
    free_port,
    lead,
    press,
    serving,
    upload,
    visit,
)

PASSWORD = "only for this test"
TICKET = "__Host-knn-ticket="
ON_LOOPBACK = "admin off\nskip_install_trust\nauto_https disable_redirects\ndefault_bind 127.0.0.1"


@pytest.fixture(scope="module")
def caddy(url, tmp_path_factory):
    """Starts the recipe's proxy, and yields its port, its process and its log."""
    if shutil.which("caddy") is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("No Caddy: apt install caddy.")
    hashing = ["caddy", "hash-password", "--plaintext", PASSWORD]
    hashed = subprocess.check_output(hashing, text=True).strip()

    @contextmanager
    def started(host="localhost", password_hash=hashed, command=("sh", "start-proxy"), app=url):
        home, port = tmp_path_factory.mktemp("caddy"), free_port()
        recipe = (ROOT / "deploy" / "Caddyfile").read_text()
        options = f"{{\n{ON_LOOPBACK}\nhttps_port {port}\n"
        (home / "Caddyfile").write_text(recipe.replace("{\n", options, 1))
        shutil.copy(ROOT / "deploy" / "start-proxy", home)
        variables = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "KNN_HOST": host,
            "KNN_UPSTREAM": app.removeprefix("http://"),
            "KNN_PASSWORD_HASH": password_hash,
        }
        with (home / "log").open("w") as log:
            process = subprocess.Popen(command, cwd=home, env=variables, stderr=log)
        try:
            deadline = time.monotonic() + 30
            while process.poll() is None and time.monotonic() < deadline:
                with suppress(OSError):
                    status(port, "GET", "/")
                    break
                time.sleep(0.1)
            yield port, process, home / "log"
        finally:
            process.kill()

    return started


@pytest.fixture(scope="module")
def port(caddy):
    with caddy() as (port, _, _):
        yield port


def response(port, method, route, password=None, headers=None):
    """From 127.0.0.1, so with no server name in the handshake."""
    headers = {"Host": f"localhost:{port}", **(headers or {})}
    if password is not None:
        headers["Authorization"] = f"Basic {base64.b64encode(f'team:{password}'.encode()).decode()}"
    any_certificate = ssl.create_default_context()
    any_certificate.check_hostname, any_certificate.verify_mode = False, ssl.CERT_NONE
    connection = http.client.HTTPSConnection("127.0.0.1", port, context=any_certificate, timeout=60)
    connection.request(method, route, headers=headers)
    return connection.getresponse()


def status(*request, **more):
    return response(*request, **more).status


def test_the_proxy_refuses_to_start_without_a_password(caddy):
    with caddy(password_hash="") as (_, process, log):
        assert process.wait(60) != 0
    assert "password cannot be empty" in log.read_text()


def test_the_host_may_be_an_ip_address_other_than_the_one_that_caddy_listens_on(caddy):
    # As in a container, whose own address is not the one that people type.
    with caddy(host="127.0.0.2") as (port, _, _):
        assert status(port, "GET", "/", headers={"Host": "127.0.0.2"}) == 401


def test_a_signed_in_browser_that_sends_no_password_on_the_websocket_gets_only_that(port):
    for password in (None, "a wrong password"):
        assert response(port, "GET", "/", password).getheader("Set-Cookie") is None
    cookies = response(port, "GET", "/_stcore/health", PASSWORD).headers.get_all("Set-Cookie")
    [ticket] = [cookie.partition(";")[0] for cookie in cookies if cookie.startswith(TICKET)]
    with_ticket = WEBSOCKET | {"Cookie": ticket}
    assert status(port, "GET", "/_stcore/stream", headers=with_ticket) == 101
    assert status(port, "GET", "/", headers=with_ticket) == 401
    assert status(port, "GET", "/_stcore/stream", headers={"Cookie": ticket}) == 401
    for wrong in (TICKET, f"{ticket}0", ticket[:-1]):
        assert status(port, "GET", "/_stcore/stream", headers=WEBSOCKET | {"Cookie": wrong}) == 401


def test_a_proxy_started_with_no_ticket_wants_the_password_on_the_websocket(caddy):
    with caddy(command=("caddy", "run")) as (port, _, _):
        for cookie in ({}, {"Cookie": TICKET}):
            assert status(port, "GET", "/_stcore/stream", headers=WEBSOCKET | cookie) == 401
        assert status(port, "GET", "/_stcore/stream", PASSWORD, WEBSOCKET) == 101


def test_a_link_to_an_upload_opens_behind_the_proxy_with_a_secure_cookie(new_page, port):
    credentials = {"username": "team", "password": PASSWORD}
    page = new_page(ignore_https_errors=True, http_credentials=credentials)
    visit(page, f"https://localhost:{port}/choose-k?v=1&data=iris&metric=manhattan")
    expect(page.get_by_text("on 150 rows")).to_be_visible()
    expect(page.get_by_role("combobox", name="Metric")).to_have_value("Manhattan")
    upload(page, "mine.csv", AWKWARD["20 rows"].to_csv(index=False))
    visit(page, page.url)
    expect(page.get_by_text("on 20 rows")).to_be_visible()
    [cookie] = [each for each in page.context.cookies() if each["name"] == COOKIE]
    assert cookie["secure"] and cookie["httpOnly"]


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

    assert TICKET in [f"{cookie['name']}=" for cookie in page.context.cookies()]

    media, upload_route = (u.partition(str(port))[2] for u in (started.value.url, puts[0]))
    assert status(port, "GET", media, PASSWORD) == 200
    assert status(port, "GET", "/_stcore/stream", PASSWORD, WEBSOCKET) == 101
    for route in ("/", "/choose-k?k=3", "/_stcore/health", "/favicon.png", media):
        assert status(port, "GET", route) == 401
    assert status(port, "GET", media, "a wrong password") == 401
    assert status(port, "PUT", upload_route) == 401
    assert status(port, "GET", "/_stcore/stream", headers=WEBSOCKET) == 401


def test_a_shared_project_opens_and_answers_after_a_restart_until_it_is_withdrawn(
    new_page, caddy, tmp_path
):
    signed_in = {"http_credentials": {"username": "team", "password": PASSWORD}}
    owner, colleague = (new_page(ignore_https_errors=True, **signed_in) for _ in range(2))
    server = {"env": {"KNN_HOME": str(tmp_path)}, "port": free_port()}
    table = AWKWARD["gaps, regression"].to_csv(index=False)

    def curl(line):
        words = [f"team:{PASSWORD}" if word == "team" else word for word in shlex.split(line)]
        return json.loads(subprocess.check_output([*words, "-sk", "--noproxy", "*"]))

    with caddy(app=f"127.0.0.1:{server['port']}") as (port, _, _):
        with serving(**server):
            visit(owner, f"https://localhost:{port}/choose-k")
            upload(owner, "mine.csv", table)
            expected, own_link = lead(owner).inner_text(), owner.url
            press(owner, "Share")
            press(owner, "Share with the team")
            expect(owner.get_by_text("Everyone on this server will see all")).to_be_visible()
            press(owner, "Yes, share it")
            link, line, _ = owner.get_by_role("dialog").locator("pre").all_inner_texts()
            model = load_model(download(owner, "Save project"))
            owner.goto("about:blank")
        with serving(**server):
            visit(colleague, link.replace("/data?", "/choose-k?"))
            expect(lead(colleague)).to_have_text(expected)
            [answer] = curl(line)
            predicted = f"predicted {model.target_name_}"
            assert answer[predicted] == predict_file(model, table.encode())[predicted][0]
            visit(owner, own_link)
            press(owner, "Share")
            press(owner, "Withdraw")
            assert "withdrawn" in curl(line)["error"]
            visit(colleague, link)
            expect(colleague.get_by_text("not shared with the team")).to_be_visible()
