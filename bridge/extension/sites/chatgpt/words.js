// What a site report may keep of ChatGPT's traffic, beside the common words.
"use strict";
conductorScript(({ words, chatgptMessages }) => {
  words.add("chatgpt openai anon local sentinel celsius conduit ste catchups gizmo weight");
  words.marks.push([chatgptMessages.ONLY_REFERENCES, "::chatgpt-content-reference{}"]);
});
