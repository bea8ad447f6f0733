suites:
  designs:
    kind: folders
    path: problems
  rows:
    kind: folders
    path: rows.jsonl
    columns: {description: instruction, code: output}
