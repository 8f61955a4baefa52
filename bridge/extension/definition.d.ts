/** A site's definition, as docs/reference/site-definitions.md describes it. The server checks it before it gets here. */
interface SiteDefinition {
  format: 1;
  platform: string;
  label: string;
  origins: string[];
  evidence?: { level?: "recorded" | "described" | "added"; note?: string };
  budget_characters?: number | null;
  addresses?: {
    new_chat?: string;
    new_chat_with_model?: string | null;
    chat?: string | null;
    chat_pattern?: string | null;
    ids_in_traffic?: boolean;
    id_prefix?: string;
    start_pattern?: string | null;
    login_pattern?: string | null;
  };
  selectors?: Selectors;
  message_id_attributes?: string[];
  site_titles?: string[];
  literal_text?: { editor: string; attribute: string } | null;
  reading?: Defined.Reading;
  on_at_install?: boolean;
  position?: number | null;
  coded_transports?: string[];
}

/** `sites/index.json`, which exists only in an extension that has been written out. */
interface ShippedSites {
  definitions: SiteDefinition[];
  /** The content scripts. In the page's world, a site's `own` come between `main` and `last`. */
  isolated: string[];
  styles: string[];
  main: string[];
  own: Record<string, string[]>;
  last: string[];
}

declare namespace Defined {
  /** Where a value is: a path, the first of several picks that finds something, or strings joined together. */
  type Pick =
    | string
    | Pick[]
    | { each: string; where?: Match; take: Pick; join?: string; last?: boolean }
    | { all: Pick[]; join?: string };

  type Value = string | number | boolean | null;
  type Expected = Value | Value[] | { matches: string };
  /** By path. All must hold. */
  type Match = Record<string, Expected | { not: Expected }>;

  interface Reading {
    from_page?: boolean;
    streams?: Stream[];
    stop?: { requests?: Request[]; click?: boolean };
    accounts?: { method?: "GET" | "POST"; path: string; account_id: Pick }[];
    histories?: History[];
  }

  interface History {
    method?: "GET" | "POST";
    path: string;
    conversation_id: Pick;
    messages?: string | null;
    leaf?: Pick;
    newest_first?: boolean;
    message_id?: Pick;
    parent_id?: Pick;
    prompt?: { when?: Match; text: Pick } | null;
    answer?: { when?: Match; text: Pick } | null;
    complete?: Match;
  }

  interface Request {
    method?: string;
    path?: string | null;
    where?: Match;
    conversation_id?: Pick;
  }

  /** What a request or a frame may tell of its turn. */
  interface Facts {
    conversation_id?: Pick;
    message_id?: Pick;
    model?: Pick;
    account_id?: Pick;
  }

  interface TurnRequest extends Request, Facts {
    kind?: "send" | "regenerate" | "edit" | "resume" | "reconnect" | "prompt";
    after_press?: boolean;
    prompt?: Pick;
    parent_id?: Pick;
  }

  interface Rule extends Facts {
    when?: Match;
    append?: Pick;
    replace?: Pick;
    end?: "final" | "final_at_close" | "not_yet" | "close" | Observe.Reason | null;
    rejected?: boolean;
  }

  interface Patches {
    when?: Match;
    each?: string | null;
    path?: string;
    op?: string;
    value?: string;
    repeats?: boolean;
    document?: Pick;
  }

  interface Stream {
    transport: string;
    framing: "sse" | "lines" | "prefixed_lines" | "connect" | "json" | "websocket";
    socket?: { path: string; channel?: Pick; account_id?: Pick } | null;
    requests: TurnRequest[];
    patches?: Patches | null;
    thinking_tag?: string | null;
    rules: Rule[];
  }

  /** What a request's picks and matches look into. */
  interface Sent {
    body: Observe.Json;
    query: Record<string, string>;
    groups: string[];
    /** The parts of the page's own path. */
    page: string[];
  }

  /** What a rule's picks and matches look into. A site's decoder may add fields. */
  interface Frame {
    event: string | null;
    data: Observe.Json;
    /** `data` is not JSON. */
    is_text?: boolean;
    document?: Observe.Json;
    [added: string]: Observe.Json;
  }

  interface Framing {
    text?(chunk: string): void;
    bytes?(chunk: Observe.Bytes): void | Promise<void>;
    close(): "torn" | void;
  }

  /** Made once for each turn. It gives the frames that the rules see in place of one, and throws if it cannot. */
  type Decoder = (sent: Sent) => (frame: Frame) => Frame[];
}
