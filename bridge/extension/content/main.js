/** @type {Record<string, (message: any) => unknown>} what the background may ask of this tab */
const requests = {
  describe() {
    session.sync();
    return session.view();
  },
  configure({ selectors }) {
    controls.overrides = selectors;
    recheck();
  },
  inspect: (request) => inspection.inspect(request),
  send: (request) => Sending.once(request),
  recall: ({ marker }) => inspection.recall(marker),
  prime: ({ chat, text }) => session.shows(chat) && composer.prepend(text),
};

function serveTab() {
  document.addEventListener("conductor:observed", (event) => {
    const observed = parseObserved(/** @type {CustomEvent} */ (event).detail);
    if (observed) session.observe(observed);
  });
  // A page that comes back from the browser's cache was given up for gone.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) session.start();
  });
  for (const type of ["click", "keydown", "popstate"]) addEventListener(type, (event) => session.noteMove(event), true);
  PageWatch.install();
  session.start();

  // Until the tab has its key, it would describe itself as a chat that it is not.
  const started = session.reports;
  chrome.runtime.onMessage.addListener((message, _sender, respond) => {
    started
      .then(() => requests[message.type]?.(message))
      .then(
        (result) => respond(result ?? null),
        (error) => {
          console.error(`Conductor could not handle "${message.type}": ${error.name}`); // Its message may quote content.
          respond(null);
        },
      );
    return true;
  });
}

// Firefox also injects into tabs that are already open, where the observers would miss streams or see each one twice.
// Such a tab stays silent, as it does in Chromium, and the popup asks for a reload.
if (document.readyState === "loading") serveTab();
