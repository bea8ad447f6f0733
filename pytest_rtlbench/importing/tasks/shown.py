"""What a prompt shows beside the module itself."""

from pytest_rtlbench.importing.draft import Draft


def shown_beside(draft: Draft) -> list[str]:
    """Return the texts of the given files, and of the macros that every file has."""
    macros = (f"`define {name} {value}" for name, value in draft.settings.macros.items())
    return [*(file.text for file in draft.problem().shown_files), *macros]
