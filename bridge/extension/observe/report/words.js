// The words that a site report may keep. Each site's `words.js` adds its own. Add none that could name a person.
"use strict";
conductorScript(({}, exports) => {
  const COMMON = `
    aborted accept accepted ack action active add agent alpha alt analysis answer api app append args argument array
    arm artifact ask asset assistant async at attachment attempt audio author available back backend banner base batch
    before begin beta block blocked body branch buffer by call can cancel canceled cancelled candidate cap category
    channel chat check child children choice chunk citation class clear client close closed code com command commentary
    compaction complete completed completion config connect connection consistency content context continue
    conversation count create created current cursor data default delete deleted delta depth detail developer dialog
    did diff discarded display document done draft edit editable element enabled encoded encoding end endpoint entry
    envelope err error event exceeded exchange execute execution expired experiment extra fail failed failure fallback
    false feature feed fetch field file filter final finalize finish finished first flag followup for format fragment
    frame free from full function gen generate generation generic get graphql group grpc handoff has head heartbeat
    hidden history human id idle image in incomplete index info init inline input internal interrupted invalid invoke
    is item json keepalive key kind label language last leaf length level limit limited link list live load log low
    mapping markdown marker media merged message meta metadata method mime mode model moderation msg multimodal name
    net new next node notification null num number of offset ok on op open operation option order org organization
    origin output overloaded parameter params parent part partial patch path pause payload pending perform phase ping
    plugin pointer poll pong position post preamble prepare prev previous process progress prompt proto protocol query
    queue queued rate raw read ready reason reasoning recap receive recipient ref reference refusal refused regenerate
    remove render rendering replace reply req request required requirement reset resolved resource response result
    resume retry revision role route rpc run running said schema search segment send sender sent seq sequence server
    service session set setting signal signature size slot slug snapshot socket source speaker sse start started state
    status step stop stopped stream streamed streaming sub submit subscribe subscription succeeded success successfully
    suggestion summary sync system tag target task temporary terminate text thinking thought thread tier time timeline
    timeout timestamp title to token tool topic total trace tree true truncate truncated ttl turn type ui unsubscribe
    update updated upload url usage use user utterance uuid value variant ver version view visible visually waiting
    warning web websocket widget within ws www all max_tokens`;

  /** Where a word ends inside a name: at punctuation, or at a change of case. */
  const BOUNDARY = /[-_.:]|%3A|(?<=[a-z\d])(?=[A-Z][a-z])|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])/;
  const VERSION = /^v\d{1,2}(?:(?:alpha|beta)\d?)?$/;

  /** @type {Set<string>} */
  const known = new Set();

  /** @param {string} word */
  const isWord = (word) => word === "" || known.has(word) || known.has(word.replace(/s$/, "")) || VERSION.test(word);

  const words = {
    /** @type {string[]} Strings that are kept in a transport's envelope. */
    tags: [],
    /** @type {[RegExp, string][]} Texts that mean something to the observers, and what stands for each. */
    marks: [],
    /** @type {Set<string>} Each `KEY VALUE` that the site's definition matches, and that is kept under that key. */
    choices: new Set(),
    /** Error codes, which are kept where a small number would be. */
    codes: [429],

    /** @param {string} text Words, or whole names, with white space between them. */
    add(text) {
      for (const word of text.trim().split(/\s+/)) known.add(word.toLowerCase());
    },

    /**
     * Whether a name is made of known words alone.
     * @param {string} name
     */
    areIn(name) {
      if (name.length > 80 || !/^[\w.:$%-]*$/.test(name)) return false;
      if (known.has(name.toLowerCase())) return true;
      // Only a whole name may be a letter or a number, or any text could be spelt out letter by letter.
      return /^(?:[a-z]|-?\d{1,2})$/.test(name) || name.split(BOUNDARY).every((word) => isWord(word.toLowerCase()));
    },
  };
  words.add(COMMON);
  exports.words = words;
});
