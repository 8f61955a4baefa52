// What a site report may keep of Gemini's traffic, beside the common words.
"use strict";
conductorScript(({ words }) => {
  words.add(`
    gemini google googleapis geminiweb pa clients6 gem bardchatui bardfrontendservice lamda batchexecute
    assistant.lamda.BardFrontendService assistant.lamda.bard.GeminiWebService $rpc $httpHeaders rpcids hNvQHb
    f.req f.sid _reqid sid gsessionid rid aid cver ci zx rt bl hl ofs xmlhttp`);
  words.tags.push("wrb.fr", "af.httprm", "di", "e", "er", "hNvQHb", "generic", "c", "noop", "stop", "close");
  words.codes.push(1037, 1060);
});
