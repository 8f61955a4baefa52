/**
 * A content script cannot import, so in either world each file is one call of this:
 *
 *     conductorScript(({ controls, until }, exports) => { exports.composer = { … }; });
 *
 * The first parameter names what the file needs of those before it in `scripts.json`. The second must be called
 * `exports`: TypeScript then reads the file as a CommonJS module, and infers the types of what it offers.
 */
declare var conductorScript: <T>(run: (needs: Offered, exports: Record<string, unknown>) => T) => T;

/** Every shared file that offers something. */
type Offered = typeof import("./content/scripts.js") &
  typeof import("./content/definitions.js") &
  typeof import("./content/site.js") &
  typeof import("./content/page.js") &
  typeof import("./content/events.js") &
  typeof import("./content/markdown.js") &
  typeof import("./content/tracker.js") &
  typeof import("./content/insertion.js") &
  typeof import("./content/composer.js") &
  typeof import("./content/tab.js") &
  typeof import("./content/uploads.js") &
  typeof import("./content/inspection.js") &
  typeof import("./content/sending.js") &
  typeof import("./content/priming.js") &
  typeof import("./content/trials.js") &
  typeof import("./content/page-watch.js") &
  typeof import("./content/report.js") &
  typeof import("./adding/selectors.js") &
  typeof import("./adding/transcript.js") &
  typeof import("./adding/buttons.js") &
  typeof import("./adding/banner.js") &
  typeof import("./observe/defined/presses.js") &
  typeof import("./content/title.js") &
  typeof import("./content/mark.js") &
  typeof import("./content/folding.js") &
  typeof import("./observe/scripts.js") &
  typeof import("./observe/values.js") &
  typeof import("./observe/bodies.js") &
  typeof import("./observe/report/record.js") &
  typeof import("./observe/exchanges.js") &
  typeof import("./observe/sent-text.js") &
  typeof import("./observe/turns.js") &
  typeof import("./observe/responses.js") &
  typeof import("./observe/sse.js") &
  typeof import("./observe/protobuf.js") &
  typeof import("./observe/connect-frames.js") &
  typeof import("./observe/report/words.js") &
  typeof import("./observe/report/redaction.js") &
  typeof import("./observe/report/structure.js") &
  typeof import("./observe/report/framing.js") &
  typeof import("./observe/patches.js") &
  typeof import("./observe/defined/picks.js") &
  typeof import("./observe/defined/histories.js") &
  typeof import("./observe/defined/framings.js") &
  typeof import("./observe/defined/documents.js") &
  typeof import("./observe/defined/answers.js") &
  typeof import("./observe/defined/requests.js") &
  SiteOffers;

/** What the sites' own files offer. Each folder's `offers.d.ts` adds to it. */
interface SiteOffers {}
