/**
 * The observers run in the chat page's own world. They read its traffic and tell the content script what happened,
 * in a `conductor:observed` event on the document whose `detail` is one `Observe.Event` as JSON.
 */
declare namespace Observe {
  /** Parsed from the wire: any shape is possible, and every read has to allow for that. */
  type Json = any;

  type Reason =
    | "stopped"
    | "cut"
    | "max_tokens"
    | "refused"
    | "ambiguous"
    | "error"
    | "login"
    | "challenge"
    | "usage_limit"
    | "too_long"
    | "unreadable";

  /** A `PageEvent` as the observers raise it. */
  type Event =
    | ((TurnEvent | FinalEvent | (EndedEvent & { reason: Reason; status?: number })) & Required<TurnFields>)
    | Exclude<PageEvent, TurnEvent | FinalEvent | EndedEvent>;

  // A site's files add routes, and the hooks feed them, whichever API the page used.

  interface Route {
    method?: string;
    /** Tested against the URL's path. */
    path: RegExp;
    /** `stream`: a response that the page may abort as soon as it has read enough. `address`: neither body is read. */
    reads: "stream" | "document" | "address";
    /** It reads a request as well as the first other route that matches, and not in its place. */
    alongside?: boolean;
    open(request: Request): Exchange | void;
  }

  interface SocketRoute {
    path: RegExp;
    open(url: URL): SocketListener;
  }

  interface Request {
    url: URL;
    method: string;
    /** The groups of the route's `path`. */
    groups: string[];
    /** Decompressed; empty where it cannot be read without taking it from the page. */
    body: Bytes;
  }

  interface Head {
    status: number;
    ok: boolean;
    /** The response is a bot check, not the site's own. */
    challenged: boolean;
  }

  /** `garbled`: it closed normally, but `text` or `bytes` had thrown. */
  type Ending = "closed" | "aborted" | "failed" | "garbled";

  /** One response. Calls come in order, and `end` comes last, exactly once. */
  interface Exchange {
    head?(head: Head): void;
    text?(chunk: string): void;
    bytes?(chunk: Bytes): void | Promise<void>;
    end(how: Ending): void;
  }

  interface SocketListener {
    opened(): void;
    message(text: string): void;
    sent?(text: string): void;
    closed(): void;
  }

  /** What a hook calls as one request's response arrives. No method throws. */
  interface Tap {
    streams: boolean;
    /** It was made before the site's definition came, and nothing turned out to read its request. */
    ignored?: boolean;
    head(status: number, header: (name: string) => string | null): void;
    data(chunk: string | Bytes): void;
    end(how: Ending): void;
  }

  interface Turn {
    conversationId: string | null;
    transport: string;
    /** Nothing more can be reported. A turn that was cut is not over, since a resume may finish it. */
    readonly over: boolean;
    /** It is over because its answer was reported. */
    readonly answered: boolean;
    accept(): void;
    identify(conversationId: unknown): void;
    /** Notes a message that this turn's prompt follows, so that another prompt after it is known for an edit. */
    follows(parentId: unknown): void;
    /** Reports the answer, unless this page has reported that message before. Some ids are unique only in a chat. */
    finish(answer: Answer, uniqueIn?: string | null): void;
    end(reason: Reason, refusedWith?: number): void;
    /** Ends the turn after a wait, unless `cancelEnd` is called with that reason or the turn is over by then. */
    endLater(reason: Reason, afterMs?: number): void;
    cancelEnd(...reasons: Reason[]): void;
  }

  interface Prompt {
    conversationId: string | null;
    /** The message that this one follows, where the wire names it. */
    parentId: string | null;
    text: string;
  }

  interface PastTurn {
    parentId: string | null;
    text: string;
    answer: Answer | null;
  }

  /** Decodes the body of a successful response to a turn. */
  interface Reader {
    text(chunk: string): void;
    /** Takes what is left at the end, and says why the turn has no answer if the body closed normally. */
    close(): Reason;
  }

  type Bytes = Uint8Array<ArrayBuffer>;

  interface Proto {
    has(field: number): boolean;
    /** A varint; 0 when absent. */
    number(field: number): number;
    /** The string at the end of a path of fields; empty when absent. */
    string(...path: number[]): string;
    strings(field: number): string[];
    /** The message at the end of a path; null when it is absent or is no message. */
    message(...path: number[]): Proto | null;
    /** Throws when one of them is no message. */
    messages(field: number): Proto[];
    fields(): number[];
  }
}
