"""What vLLM's log says: how far it has come, and why it failed."""

import re

_PREFIX = re.compile(r"^(?:\(\w+ pid=\d+\) )?(?:(?:INFO|ERROR|WARNING) [\d: -]*\[[^\]]*\] )?")
_ERROR = re.compile(r"(?:[\w.]*(?:Error|Exception)|\berror): .*")
_HARMLESS = re.compile(r"WARNING|\b(?:INFO|DEBUG) \d")
_STAGES = {
    "Resolved architecture": "it has read the model's configuration",
    "Initializing a V1 LLM engine": "its engine is starting",
    "Starting to load model": "it is loading the weights",
    "Time spent downloading weights": "it has downloaded the weights",
    "Dynamo bytecode transform": "it is compiling the model",
    "KV cache size": "it has made room for its cache",
    "Capturing CUDA graph": "it is capturing CUDA graphs",
    "Starting vLLM server": "its server is starting",
}
_LACKS_MEMORY = re.compile(r"out of memory|KV cache|gpu.memory.utilization", re.IGNORECASE)
_CANNOT_RUN_IT = re.compile(
    r"not (yet )?support|infer device type|libcuda|No CUDA GPUs|only supports", re.IGNORECASE
)
OTHER_ENGINE = "--rtlbench-engine=transformers"


def stages_in(log: str) -> list[str]:
    return [stage for words, stage in _STAGES.items() if words in log]


def last_line(log: str) -> str:
    return (_lines(log) or ["it has said nothing"])[-1]


def root_cause(log: str) -> str:
    """vLLM's last lines only say that its engine failed. The reason is the first error above."""
    lines = _lines("\n".join(line for line in log.splitlines() if not _HARMLESS.search(line)))
    for line, following in zip(lines, [*lines[1:], ""], strict=False):
        if error := _ERROR.search(line):
            # pydantic names only the configuration there, and gives the reason on the next line.
            has_more = "validation error" in error[0]
            return re.sub(r"^Value error, | \[type=.*", "", following) if has_more else error[0]
    return last_line(log)


def advice_for(cause: str) -> str:
    if "Free memory on device" in cause:
        return " Free the GPU, or give --rtlbench-engine-args='--gpu-memory-utilization 0.5'."
    if _LACKS_MEMORY.search(cause):
        return (
            " Lower --rtlbench-context, or give more GPUs with "
            "--rtlbench-engine-args='--tensor-parallel-size 2'."
        )
    return f" {OTHER_ENGINE} runs the model without vLLM." if _CANNOT_RUN_IT.search(cause) else ""


def _lines(log: str) -> list[str]:
    """Without colours, and without the process and the time with which each starts."""
    plain = re.sub(r"\x1b\[[\d;]*[A-Za-z]", "", log)
    return [text for line in plain.splitlines() if (text := _PREFIX.sub("", line).strip())]
