"""Install the package outside the checkout, from a wheel and from a git URL, and use it as a user would."""

import csv
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.request import urlopen

ROOT = Path(__file__).resolve().parents[1]
UV = Path(sys.executable).with_name("uv")


def run(*command, cwd=None):
    return subprocess.run(command, cwd=cwd, check=True, stdout=subprocess.PIPE, text=True).stdout


def fetch(url):
    with urlopen(url, timeout=60) as response:
        return response.read().decode()


def check_page(fewlabel, folder):
    (folder / "rows.csv").write_text("a,b\n" + "".join(f"{i % 7}.5,{i % 11}.25\n" for i in range(200)))
    command = [fewlabel, "label", "rows.csv", "--port", "0", "--no-browser"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            link = next(found[0] for line in server.stdout if (found := re.search(r"http://\S+", line)))
            assets = re.findall(r'(?:src|href)="/?([^":#]+\.(?:js|css))"', fetch(link))
            assert assets, "the page names no script or style sheet"
            assert all(fetch(link.replace("/?", f"/{asset}?")) for asset in assets)
        finally:
            server.terminate()
    run(fewlabel, "report", "rows.csv", "-o", "report.html", cwd=folder)


def check_text(fewlabel, folder):
    """The base install has a newer tokenizer than the images extra allows, so the tests may not meet it."""
    topics = ["My card was stolen on the train. ", "What is the exchange rate for euros? "]
    lines = [
        f"{topics[row % 2] * (60 if row == 7 else 1)}Ticket {row},{row % 2 if row < 4 else ''}" for row in range(40)
    ]
    (folder / "texts.csv").write_text("\n".join(["text,label", *lines]))
    run(fewlabel, "fill", "texts.csv", "-o", "filled.csv", cwd=folder)
    with (folder / "filled.csv").open() as file:
        assert [line["label"] for line in csv.DictReader(file)] == ["0", "1"] * 20


def check(source, folder):
    folder.mkdir()
    run(UV, "venv", "--quiet", "--python", sys.executable, folder / "env")
    run(UV, "pip", "install", "--quiet", "--python", folder / "env", source)
    installed = run(UV, "pip", "freeze", "--quiet", "--python", folder / "env")
    assert not re.search(r"^(torch|dask)\b", installed, re.MULTILINE), "the base install pulls in PyTorch or Dask"
    fewlabel = folder / "env" / "bin" / "fewlabel"
    assert "With 95% confidence" in " ".join(run(fewlabel, "demo", cwd=folder).split())
    check_page(fewlabel, folder)
    check_text(fewlabel, folder)
    print(f"Installed from {folder.name}: the demo, text, the page and the report work.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        run(UV, "build", "--quiet", "--wheel", "--out-dir", scratch, ROOT)
        check(next(scratch.glob("*.whl")), scratch / "a wheel")
        check(f"git+{ROOT.as_uri()}", scratch / "git")
