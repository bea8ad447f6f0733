import re

import pytest
from harness import (
    MAJORITY,
    RTL_REPO_ROWS,
    SEEDED,
    STARTER,
    read_rows,
    write_character_tokenizer,
)
from hypothesis import given
from hypothesis import strategies as st
from loopback import model

from pytest_rtlbench import RtlbenchError
from pytest_rtlbench.models.tokenizer import named_tokenizer
from pytest_rtlbench.suites.lines import Place, fit


class Words:
    """A tokenizer that a reader can count with, and that knows how much it has read."""

    read = 0

    def ends(self, text):
        self.read += len(text)
        return [token.end() for token in re.finditer(r"\w{1,4}|\W", text)]

    def count(self, text):
        return len(self.ends(text))

    def prefix(self, text, tokens):
        ends = self.ends(text)
        return ends[tokens - 1] if tokens <= len(ends) else len(text)


def test_a_tokenizer_counts_past_its_saved_limit(tmp_path):
    write_character_tokenizer(tmp_path)
    tokenizer = named_tokenizer(str(tmp_path), None)
    assert (tokenizer.count("assign a = b;"), tokenizer.prefix("assign a = b;", 8)) == (13, 8)


def test_a_tokenizer_that_loses_text_is_refused(tmp_path):
    write_character_tokenizer(tmp_path, pre_tokenizer={"type": "Whitespace"})
    with pytest.raises(RtlbenchError, match="does not give back the text"):
        named_tokenizer(str(tmp_path), None)


def test_a_checkpoint_with_only_a_sentencepiece_model(tmp_path):
    import sentencepiece

    text = (STARTER / "repo/pwm.v").read_text()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text.split("\n")),
        model_prefix=str(tmp_path / "tokenizer"),
        vocab_size=330,
        model_type="bpe",
        byte_fallback=True,
        minloglevel=2,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
    )
    own = sentencepiece.SentencePieceProcessor(str(tmp_path / "tokenizer.model"))
    tokenizer = named_tokenizer(str(tmp_path), None)
    assert tokenizer.count(text) == len(own.encode(text))
    assert own.encode(text[: tokenizer.prefix(text, 20)]) == own.encode(text)[:20]


@pytest.mark.parametrize(
    ("suite", "folder", "ending", "wording"),
    [
        ("spec", "spec-to-rtl", "else.\n\nAnswer:\n", "Enclose your code with [BEGIN] and [DONE]."),
        (
            "complete",
            "code-complete-iccad2023",
            ");\n",
            "// Implement the Verilog module based on the following",
        ),
    ],
)
def test_upstreams_wording_is_read_from_its_script(
    with_data, shared, suite, folder, ending, wording
):
    options = ["--prompts=upstream", "--mode=chat", "--shots=1", "-o", "x.jsonl"]
    with_data.rtlbench("export", f"verilogeval_v2_{suite}", *options)
    system, user = (part["content"] for part in read_rows(with_data / "x.jsonl")[0]["prompt"])
    scripts = shared / "data/verilog-eval-v2/scripts"
    examples = (scripts / f"verilog-example-prefix_{folder}_1-shot.txt").read_text()
    script = (scripts / "sv-generate").read_text()
    assert f'"""{system}"""' in script and user.startswith(examples) and user.endswith(ending)
    assert wording in script and wording in user.removeprefix(examples)


def test_rtl_repos_prompt():
    context = [{"path": "a.v", "snippet": "A\n\n\n\n\nB"}, {"path": "b.v", "snippet": "C"}]
    assert "".join(Place("org/repo", "top.v", context, "module top;").parts()) == (
        "// Repo Name: org/repo\n// Path: a.v\nA\n\nB\n\n// Path: b.v\nC\n\n"
        "// Path: top.v\nmodule top;\n"
    )


def test_lines_go_from_the_end_of_the_context_and_then_from_the_start_of_the_file():
    other, own = "a\nb\nc\n\n", "x\ny\nz\n"
    cut = [fit(other, own, Words(), budget)[0] for budget in (13, 11, 6, 4)]
    assert cut == [other + own, "a\nb\n\n" + own, own, "y\nz\n"]


lines = st.lists(st.text("ab ;", min_size=1, max_size=9).map("{}x\n".format), min_size=1)


@SEEDED
@given(lines, lines, st.integers(12, 200))
def test_it_fits_and_the_last_line_survives(other, own, budget):
    prompt, tokens = fit("".join(other), "".join(own), Words(), budget)
    assert tokens == Words().count(prompt) <= budget and prompt.endswith(own[-1])


def test_fitting_reads_the_text_a_bounded_number_of_times():
    text, tokenizer = "assign a = b;\n" * 20_000, Words()
    fit(text, "x\n", tokenizer, 100_000)
    fit("", text, tokenizer, 2_000)
    assert tokenizer.read < 8 * len(text)


def test_real_prompts_keep_to_the_budget_and_never_show_the_target(with_data, shared, monkeypatch):
    import pyarrow.parquet
    import tiktoken

    monkeypatch.setenv("TIKTOKEN_CACHE_DIR", str(shared / "data/tiktoken"))
    encoding = tiktoken.get_encoding("cl100k_base")
    with_data.rtlbench(
        "export", "rtl_repo", "--model=gpt-3.5", "--mode=completion", "-o", "x.jsonl"
    )
    rows = pyarrow.parquet.read_table(shared / RTL_REPO_ROWS)
    sizes = []
    for row, exported in zip(rows.to_pylist(), read_rows(with_data / "x.jsonl"), strict=True):
        assert exported["prompt"].rstrip().endswith(row["cropped_code"].rstrip().split("\n")[-1])
        sizes.append(len(encoding.encode_ordinary(exported["prompt"])))
    assert 16_300 <= max(sizes) <= 16_384 - 80


def test_examples_come_from_the_data_set(with_data, shared):
    ran = with_data.rtlbench("export", "verilogeval_v2_spec", "--shots=2", "-o", "x.jsonl")
    examples = shared / "data/verilog-eval-v2/scripts/verilog-example-prefix_spec-to-rtl_2-shot.txt"
    prompt = read_rows(with_data / "x.jsonl")[0]["prompt"]
    assert ran.status == 0 and prompt.startswith(examples.read_text().strip())
    assert prompt.endswith("Answer:\n")


@pytest.mark.parametrize("mode", ["chat", "completion"])
def test_a_suites_wording_can_be_replaced(project, usual_cache, serve, mode):
    project.write(
        "benchmarks.yaml",
        'suites: {starter: {system: Be brief., template: "{a, b} {module}: {description}"}}',
    )
    server = serve(model())
    project.evaluate("tuned", **MAJORITY, endpoint=server.api, mode=mode)
    (sent,) = server.posted
    text = sent.get("prompt") or "\n\n".join(message["content"] for message in sent["messages"])
    assert text.startswith("Be brief.\n\n{a, b} TopModule: ")
