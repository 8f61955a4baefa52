/**
 * The observers run in the chat page's own world. They read its traffic and tell the content script what happened,
 * in a `conductor:observed` event on the document whose `detail` is one `Observe.Event` as JSON.
 */
declare namespace Observe {
  /** Parsed from the wire: any shape is possible, and every read has to allow for that. */
  type Json = any;

  type Kind = "send" | "regenerate" | "edit";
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

  interface Answer {
    assistant_message_id: string;
    raw_text: string;
    model: string | null;
  }

  type Event =
    | {
        event: "turn";
        turn_id: string;
        kind: Kind;
        conversation_id: string | null;
        markers: string[];
        transport: string;
      }
    | { event: "accepted"; turn_id: string; conversation_id: string | null }
    | ({ event: "final"; turn_id: string | null; conversation_id: string | null; transport: string } & Answer)
    | {
        event: "ended";
        turn_id: string | null;
        conversation_id: string | null;
        reason: Reason;
        transport: string;
        status?: number;
        rejected?: true;
      }
    | {
        event: "history";
        conversation_id: string;
        complete: boolean;
        turns: { markers: string[]; answer: Answer | null }[];
      }
    | { event: "loading"; conversation_id: string | null; done: boolean }
    | { event: "account"; account_id: string | null };

  // The adapter interface: a site's files add routes, and the hooks feed them, whichever API the page used.

  interface Route {
    method?: "GET" | "POST";
    /** Tested against the URL's path. */
    path: RegExp;
    /** `stream`: a response that the page may abort as soon as it has read enough. `address`: neither body is read. */
    reads: "stream" | "document" | "address";
    open(request: Request): Exchange | void;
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
    closed(): void;
  }

  /** What a hook holds of one request. No method throws. */
  interface Tap {
    streams: boolean;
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
    /** Reports the answer, unless this page has reported that message before. */
    finish(answer: Answer): void;
    end(reason: Reason, refusedWith?: number): void;
    /** Ends the turn after a wait, unless it is reprieved or over by then. */
    expire(reason: Reason, afterMs?: number): void;
    reprieve(...reasons: Reason[]): void;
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

  interface Lines {
    push(chunk: string): void;
    rest(): string;
  }

  interface Shared {
    routes: Route[];
    sockets: SocketListener[];
    /** Run once, when every script has loaded. */
    installers: (() => void)[];
    values: {
      MAX_SIZE: number;
      parseJson(text: unknown): Json;
      list(value: Json): Json[];
      name(value: unknown): string | null;
      utf8(bytes: Bytes): string;
      remember<K, V>(map: Map<K, V>, key: K, value: V, limit: number): V;
      ancestry<T>(leaf: T | undefined, parentOf: (node: T) => T | undefined): T[];
      lines(onLine: (line: string) => void): Lines;
    };
    bodies: {
      gunzip(bytes: Bytes): Promise<Bytes>;
      join(chunks: Bytes[]): Bytes;
      readRequest(body: unknown): Promise<Bytes>;
    };
    exchanges: {
      enqueue(task: () => unknown): void;
      watch(method: string, address: string, body: () => unknown): Tap | null;
    };
    turns: {
      emit(event: Event): void;
      markersIn(text: string): string[];
      /** How a prompt relates to those seen before: `repeat` has the parent and the text of an earlier one. */
      relate(prompt: Prompt): "send" | "edit" | "repeat";
      begin(kind: Kind, prompt: Prompt, transport: string): Turn;
      /** A turn that this page did not ask for, as after a reload. Only its answer is reported. */
      unasked(conversationId: string | null, transport: string): Turn;
      /** The page has asked for a chat's messages or, when `done`, been given them. Null means the chat on show. */
      reportLoading(conversationId: string | null, done: boolean): void;
      reportHistory(conversationId: string, past: PastTurn[], complete: boolean): void;
    };
    answers: {
      refusal(head: Head, body: string): Reason;
      whole(onBody: (head: Head, body: string) => void): Exchange;
      /** A document that holds a chat's messages. The chat counts as loading until one comes with success. */
      history(conversationId: string | null, onBody: (body: string) => void): Exchange;
      stream(turn: Turn, reader: Reader, unanswered?: (reason: Reason) => void): Exchange;
    };
    sse: { events(onData: (data: string) => void): Lines };
    protobuf: { decode(bytes: Bytes): Proto | null };
    connect: { frames(onPayload: (payload: Bytes | null) => void): (chunk: Bytes) => Promise<void> };

    chatgptMessages: {
      textOf(message: Json): string;
      /** The one answer among a turn's messages, or why there is none. */
      judge(messages: Json[]): Answer | Reason;
    };
    chatgptDelta: { decoder(): { restart(): void; apply(frame: Json): Json } };
    chatgptStream: { decoder(turn: Turn, onHandoff?: (topicIds: string[]) => void): ChatgptDecoder };
    chatgptConversation: {
      /** The turn that a socket topic carries; null when its answer must not be reported. */
      turnOfTopic(topicId: string, conversationId: string | null): { turn: Turn; asked: boolean } | null;
      handedOff(): Turn[];
    };

    geminiResponse: {
      at(value: Json, ...path: number[]): Json;
      fromArray(message: Json): GeminiResponse;
      fromProto(message: Proto): GeminiResponse;
      answerOf(response: GeminiResponse): Answer | null;
      progress(turn: Turn): GeminiProgress;
    };
    geminiPrompts: {
      stringsIn(json: Json): string[];
      begin(text: string, context: string[], transport: string): Turn;
    };
    geminiEnvelopes: { reader(onEnvelope: (envelope: Json[]) => void): { push(chunk: string): void; flush(): void } };
    geminiAccount: { report(): void };

    claudeMessages: {
      /** Null for a reply that ended of its own accord. */
      whyStopped(stopReason: unknown): Reason | null;
      joinBlocks(texts: string[]): string;
    };
    claudeTimeline: {
      message(id: string): TimelineMessage | undefined;
      update(update: Proto): { conversationId: string | null; status: number; changed: TimelineMessage[] };
      append(append: Proto): void;
      outcome(message: TimelineMessage): Answer | Reason;
      pastTurns(messages: TimelineMessage[], leafId: string): PastTurn[];
      release(messages: TimelineMessage[]): void;
    };
  }

  interface ChatgptDecoder {
    /** A reader for one connection. A later one carries on from the earlier, or replays it. */
    connect(): Reader;
    /** The end frame has been read. */
    readonly ended: boolean;
    conclude(): void;
  }

  interface GeminiResponse {
    conversationId: string | null;
    responseId: string | null;
    /** Of the first candidate, which is the one shown. */
    candidateId: string | null;
    text: string;
    complete: boolean;
    final: boolean;
    model: string | null;
  }

  interface GeminiProgress {
    turn: Turn;
    take(response: GeminiResponse): void;
    /** Notes data that is no response. */
    puzzle(): void;
    /** What came says that the format has changed, not that the reply broke off. */
    readonly unreadable: boolean;
  }

  interface TimelineMessage {
    id: string;
    conversationId: string | null;
    parentId: string | null;
    role: "user" | "assistant" | "other";
    index: number;
    complete: boolean;
    stopReason: number;
  }
}

/** Joins the scripts of one site while they load; `start.js` removes it before the page's own code runs. */
declare var ConductorObserver: Observe.Shared;
