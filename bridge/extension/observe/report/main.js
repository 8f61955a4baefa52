// Makes the page's part of a site report when the content script asks. Only redacted traffic leaves the page's world.
"use strict";
conductorScript(({ exchanges, record, redaction: redactions, framing }) => {
  const METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE", "HEAD"];

  /**
   * The redacted content of those steps of an exchange that the page sent, or of those that it received.
   * @param {Observe.Kept} kept
   * @param {Observe.Redaction} redaction
   * @param {boolean} sent
   */
  async function contentOf({ steps }, redaction, sent) {
    const failing = !sent && steps.some(({ status = 200 }) => status >= 300);
    /** @type {Observe.Step[][][]} Each body as runs of steps, with a gap between one run and the next. */
    const bodies = steps
      .filter(({ step, bytes }) => bytes && (sent ? step === "open" || step === "sent" : step === "message"))
      .map((step) => [[step]]);
    if (!sent) {
      /** @type {Observe.Step[][]} */
      const runs = [[]];
      for (const step of steps) {
        if (step.step === "gap") runs.push([]);
        if (step.step === "data") runs[runs.length - 1].push(step);
      }
      bodies.push(runs);
    }
    /** @type {[Observe.Step, Observe.Piece[]][]} */
    const content = [];
    for (const runs of bodies) {
      const chunks = runs.map((run) => run.map(({ bytes }) => bytes ?? new Uint8Array()));
      const pieces = await framing.redact(chunks, { redaction, sent, failing });
      runs.flat().forEach((step, index) => content.push([step, pieces[index]]));
    }
    return content;
  }

  /** @returns {Promise<Observe.PageReport>} */
  async function makeReport() {
    const { at_ms, events, exchanges: kept } = record.snapshot();
    const redaction = redactions.start();
    const address = redaction.address(location.href);
    // Addresses and requests come first, so that an id or a prompt of theirs is known wherever a response repeats it.
    const openings = kept.map(({ via, method, url, page, recognised, read }) => ({
      via,
      method: METHODS.includes(method) ? method : "OTHER",
      url: redaction.address(url),
      page: redaction.address(page),
      recognised,
      read,
    }));
    /** @type {Map<Observe.Step, Observe.Piece[]>} */
    const contents = new Map();
    for (const sent of [true, false]) {
      for (const each of kept) {
        for (const [step, pieces] of await contentOf(each, redaction, sent)) contents.set(step, pieces);
      }
    }
    const traffic = kept
      .flatMap(({ steps }, index) => steps.map((step) => ({ step, index })))
      .filter(({ step }) => step.step !== "data" || contents.get(step)?.length)
      .sort((a, b) => a.step.order - b.step.order)
      .map(({ step: whole, index }) => {
        const { at_ms, step, status, challenged, how } = whole;
        const fields = step === "open" ? openings[index] : { status, challenged, how };
        return { at_ms, request: index + 1, step, ...fields, content: contents.get(whole) };
      });
    return { address, at_ms, events, traffic };
  }

  document.addEventListener("conductor:make-report", () => {
    // After the traffic so far, but not on the queue: a turn must not wait for a report.
    exchanges.enqueue(() => {
      makeReport()
        .then(JSON.stringify)
        .catch(() => "")
        .then((detail) => document.dispatchEvent(new CustomEvent("conductor:report", { detail })));
    });
  });
});
