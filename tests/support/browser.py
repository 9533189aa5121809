"""Headless Chromium, which can reach nothing but loopback."""

import atexit
import functools
import os
import shutil

import pytest


@functools.cache
def chromium():
    """One for all tests, since it is slow to start."""
    webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("Chromium and its driver are not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
    for flag in ["--headless", "--disable-gpu", "--disable-quic", "--hide-scrollbars", *quiet]:
        options.add_argument(flag)
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(shutil.which("chromedriver")))
    atexit.register(driver.quit)
    return driver
