import shutil
from unittest.mock import Mock
from urllib.parse import parse_qs, urlsplit

import pyarrow.parquet
import pytest
from harness import RTL_REPO_ROWS, STARTER, CommandResult
from loopback import Response

from pytest_rtlbench.cli import main
from pytest_rtlbench.datasets import github


@pytest.fixture
def build(with_data, capsys):
    """`rtlbench build` in this process, which loads tiktoken's vocabulary only once."""

    def run(*arguments):
        with with_data.entered():
            return CommandResult(main(["build", *arguments]), *capsys.readouterr())

    return run


def rows(project, part="test", folder="built"):
    path = project / f"{folder}/data/{part}-00000-of-00001.parquet"
    return pyarrow.parquet.read_table(path).to_pylist()


def repository(project, name):
    return shutil.copytree(STARTER / "repo", project / name)


def git_repository(project, name):
    folder = repository(project, name)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "Add the design"]):
        assert project.run(*git, *step).status == 0
    return folder.as_uri()


@pytest.mark.slow
def test_real_repositories_give_a_suite_that_runs(with_data, shared):
    official = pyarrow.parquet.read_table(shared / RTL_REPO_ROWS)
    files = {}
    for row in official.to_pylist():
        own = {"path": row["file_path"], "snippet": row["all_code"]}
        for file in [own, *row["context"]]:
            files[row["repo_name"].replace("/", "_"), file["path"]] = file["snippet"]
    for (name, path), text in files.items():
        with_data.write(f"{name}/{path}", text)
    ran = with_data.rtlbench("build", *{name for name, _ in files}, "--out=built")
    test, train = rows(with_data), rows(with_data, "train")
    assert (len(test), len(train)) == (8 * 4, 20 * 4) and list(test[0]) == official.column_names
    assert not {row["repo_name"] for row in test} & {row["repo_name"] for row in train}
    for row in test + train:
        assert row["all_code"] == files[row["repo_name"], row["file_path"]].removeprefix("\ufeff")
        assert (
            row["all_code"]
            .removeprefix(row["cropped_code"])
            .lstrip("\n")
            .startswith(row["next_line"])
        )
        assert row["next_line"].strip() and not row["next_line"].strip().startswith(("//", "/*"))
        assert row["file_path"] not in [file["path"] for file in row["context"]]

    with_data.write("benchmarks.yaml", ran.out.partition("benchmarks.yaml:")[2])
    assert "32 passed" in with_data.pytest("reference", "--rtlbench-suite=built").out


def test_it_is_seeded_and_never_overwrites(with_data, build):
    repository(with_data, "led")
    for folder, seed in (("a", 1), ("b", 1), ("c", 2)):
        build("led", "-o", folder, f"--seed={seed}")
    assert rows(with_data, folder="a") == rows(with_data, folder="b") != rows(with_data, folder="c")
    assert build("led", "-o", "a").refused("already holds data")


def test_links_crlf_and_files_that_cannot_be_decoded(with_data, build):
    with_data.write(
        "rtl/dos.v", "// a note\r\n\r\n/* more\r\n notes */\r\nmodule dos; endmodule\r\n"
    )
    with_data.write("rtl/latin.v", "// caf\xe9\nmodule m; endmodule".encode("latin-1"))
    (with_data / "rtl/link.v").symlink_to(with_data.write("private.v", "module secret;"))
    assert build("rtl", "-o", "built").refused("1 Verilog files, not 4 to 24")
    ran = build("rtl", "-o", "built", "--min-files=1", "--lines-per-file=9")
    assert "latin.v is left out: it cannot be decoded" in ran.err
    (row,) = rows(with_data)
    assert (row["next_line"], row["context"], row["level"]) == ("module dos; endmodule\r", [], "2k")


def test_a_github_search_pages_and_waits(with_data, build, serve, monkeypatch):
    clock = Mock(time=lambda: 1000)
    monkeypatch.setattr(github, "time", clock)
    found = [
        {"full_name": name, "clone_url": url, "created_at": "2026-01-02T00:00:00Z"}
        for name, url in (
            ("org/one", git_repository(with_data, "one")),
            ("org/gone", (with_data / "gone").as_uri()),
            ("org/two", git_repository(with_data, "two")),
        )
    ]
    used_up = (("X-RateLimit-Remaining", 0), ("X-RateLimit-Reset", 1030))
    answers = []
    server = serve(lambda _: answers.pop(0))
    next_page = ("Link", f'<{server.url}/search/repositories?page=2>; rel="next"')
    answers += [
        Response({}, 403, used_up),
        Response({"total_count": 3, "items": found[:2]}, headers=(next_page,)),
        Response({}, 429, (("Retry-After", 7),)),
        Response({"total_count": 3, "items": found[2:]}),
    ]
    with_data.env |= {"GITHUB_API_URL": server.url, "GITHUB_TOKEN": "token"}
    options = ["--github", "--created-after=2026-01-01", "--licenses=mit", "--test-share=1"]
    ran = build(*options, "-o", "built")
    assert "org/gone: skipped: cannot clone" in ran.err and not answers
    assert [call.args for call in clock.sleep.call_args_list] == [(31,), (7,)]
    assert {row["repo_name"] for row in rows(with_data)} == {"org/one", "org/two"}
    first = server.requests[0]
    query = parse_qs(urlsplit(first.path).query)["q"]
    assert query == ["language:Verilog license:mit created:>2026-01-01"]
    assert first.headers["Authorization"] == "Bearer token"


def test_a_git_url(with_data, build):
    build(git_repository(with_data, "org/led"), "-o", "built")
    assert [row["repo_name"] for row in rows(with_data)] == ["org/led"] * 4


@pytest.mark.parametrize(
    ("argument", "words"),
    [("nowhere", "neither a folder nor a git URL"), ("--test-share=29", "--test-share: Expected")],
)
def test_bad_arguments(build, argument, words):
    assert build(argument, "-o", "built").refused(words)


def test_context_by_use_gives_a_large_repository_every_level(with_data, build, shared):
    source = str(shared / "rtl/common_cells")
    assert build(source, "--out=none").refused("--max-files=168 takes it in")
    options = ["--max-files=168", "--context-files=used", "--files-per-repo=27"]
    ran = build(source, "--out=ours", *options)
    assert ran.out.split("\n")[0].count("k ") == 9, ran.text
    built = pyarrow.parquet.read_table(next((with_data / "ours").rglob("*.parquet"))).to_pylist()
    users = [row for row in built if "cc_pkg::" in row["all_code"]]
    assert users
    for row in users:
        assert "src/cc_pkg.sv" in [file["path"] for file in row["context"]]
