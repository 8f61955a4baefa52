// What a site report may keep of Claude's traffic, beside the common words.
"use strict";
conductorScript(({ words }) => {
  words.add(`
    claude claudeai ai anthropic anthropic.bard.api.v1alpha.ConversationService cblk
    approaching injection risk window answered with later declined`);
});
