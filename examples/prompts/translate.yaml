name: translate
description: Translate one word, after a worked example
version: 1.10
tags: [language]
arguments:
  - {name: word, max_length: 40}
  - {name: language, default: Norwegian, enum: [Norwegian, Swedish]}
messages:
  - {role: system, content: Answer with the translation alone.}
  - {role: user, content: "Into {{ language }}: cat"}
  - {role: assistant, content: katt}
  - {role: user, content: "Into {{ language }}: {{ word }}"}
