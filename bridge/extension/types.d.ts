// The shapes that cross between the server, the background, the content scripts and the popup.

type Control =
  | "composer"
  | "composer_area"
  | "send"
  | "stop"
  | "file_input"
  | "upload_menu"
  | "drop_zone"
  | "attachment"
  | "uploading"
  | "upload_error"
  | "remove_attachment"
  | "user_message"
  | "assistant_message"
  | "message_body"
  | "thinking"
  | "code_block"
  | "answer_error"
  | "login"
  | "challenge";

type Selectors = Partial<Record<Control, string[]>>;

type Trial = "refused" | "unmatched" | "matched";

/** What `content/definitions.js` makes of a definition. */
interface SiteControls {
  platform: string;
  label: string;
  /** The first of its origins. */
  origin: string;
  definition: SiteDefinition;
  /** Whether the person added it. Only the background and the popup know. */
  isAdded?: boolean;
  /** Without them, only the page tells which chat a turn belongs to. */
  hasIdsInTraffic: boolean;
  /** The part of an address that may name a chat: its path and, on a site with such routes, its hash. */
  pathOf(address: { pathname: string; hash: string }): string;
  loginPath: RegExp;
  /** Matches the addresses at which a new chat starts. */
  startPath: RegExp;
  conversationId(path: string): string | null;
  /** Null for a site whose chats have no address. */
  chatPath(conversationId: string): string | null;
  newChatPath(model: string | null): string;
  /** The id of an answer in the page, where the site shows one. */
  messageId(message: Element): string | null;
  /** An editor that sends its text as escaped Markdown, and the attribute of a span whose text it sends as it is. */
  literalText?: { editor: string; attribute: string };
  selectors: Selectors;
}

/** A way of putting text in an editor. */
type Way = "literal" | "paragraphs" | "typing" | "paste";

type SiteSettings = Record<string, { send_gap_ms: number; selectors: Selectors; definition?: SiteDefinition }>;

interface Chat {
  platform: string;
  conversation_id?: string | null;
  page_key?: string | null;
}

/** What a tab shows, as its content script reports it. */
interface TabView {
  chat: Chat;
  path: string;
  account: string | null;
  loaded_at: number;
  turn_at: number;
}

interface ChatTab extends Omit<TabView, "account"> {
  id: number;
  principal: string | null;
}

interface Answer {
  assistant_message_id: string;
  raw_text: string;
  model?: string | null;
}

interface TurnFields {
  turn_id?: string | null;
  conversation_id?: string | null;
  transport?: string | null;
}

/** How a turn request held the text that Conductor typed. `padded` means that only invisible characters were added. */
type Verdict = "exact" | "padded" | "escaped" | "cut" | "altered";

type TurnEvent = TurnFields & {
  event: "turn";
  turn_id: string;
  kind: "send" | "regenerate" | "edit";
  markers: string[];
  verdict?: Verdict | null;
  /** With the verdict `cut`: how many of the typed characters the request held. */
  taken_characters?: number | null;
};
type AcceptedEvent = TurnFields & { event: "accepted"; turn_id: string };
type FinalEvent = TurnFields & Answer & { event: "final"; via?: "dom" };
type EndedEvent = TurnFields & { event: "ended"; reason: string; rejected?: boolean };
type HistoryEvent = {
  event: "history";
  conversation_id: string;
  complete: boolean;
  turns: { markers: string[]; answer: Answer | null }[];
};
type LoadingEvent = { event: "loading"; conversation_id: string | null; done: boolean };
type AccountEvent = { event: "account"; account_id: string | null };
type ChatEvent = TurnEvent | AcceptedEvent | FinalEvent | EndedEvent | HistoryEvent;
type PageEvent = ChatEvent | LoadingEvent | AccountEvent;

type Frame = { type: string } & Record<string, any>;

interface Attachment {
  name: string;
  media_type: string;
  size: number;
  sha256: string;
  url: string;
}

interface EncodedFile {
  name: string;
  media_type: string;
  base64: string;
}

interface Delivery extends Chat {
  delivery_id: string;
  attempt: number;
  text: string;
  marker: string;
  attachments: Attachment[];
  open?: boolean;
  model?: string | null;
  principal?: string | null;
  strict?: boolean;
  confirmed?: boolean;
  only_here?: boolean;
}

/** `unsent` means that no browser has sent any attempt up to `attempt`. */
interface LedgerEntry {
  delivery_id: string;
  marker: string;
  chat: Chat;
  attempt: number;
  state: "unsent" | "clicked" | "uncertain" | "sent";
  changed_at: number;
  tab_id?: number;
  turn_id?: string | null;
}

interface Inspection {
  view: TabView;
  obstacle: string | null;
  marker: "present" | "absent" | "unknown";
}

/** After `pressed`, the turn's events show whether it was sent. The other outcomes mean that nothing was. */
type SendOutcome =
  | { outcome: "pressed" }
  | { outcome: "held" | "failed"; reason: string; taken_characters?: number };

interface Store {
  get(key: string): Promise<any>;
  put(key: string, value: unknown): Promise<unknown>;
  remove(key: string): Promise<unknown>;
  /** The values whose keys start with `prefix`, in key order. */
  list(prefix: string): Promise<any[]>;
}

interface Pairing {
  url: string;
  token: string;
}

type LinkState = "unpaired" | "offline" | "refused" | "incompatible" | "connected";

/** What the background knows and the server cannot. */
interface LocalStatus {
  link: LinkState;
  /** Why there is no connection, if that is known. */
  cause: string;
  /** What to do about an extension and a server of different versions. */
  advice: string;
  url: string | null;
  queued: number;
  notices: string[];
  tab: { id: number; platform: string; chat: Chat | null; principal: string | null } | null;
}

interface Consent {
  id: number;
  title: string;
  detail: string;
  format: "command" | "diff" | "text";
  reason: string;
  origin: string;
  expires_at: string;
  choices: { id: string; label: string; detail: string }[];
}

/** A way to say yes to a whole card. `consent` is the one that offers it. */
type CardChoice = Consent["choices"][number] & { consent: number };

/** What a person decides at once: a message's waiting steps, or any other consent alone. */
interface Card {
  steps: Consent[];
  chat_name?: string;
  explanation: string;
  choices: CardChoice[];
}

interface Changes {
  files: number;
  first_message: number | null;
  messages: { id: number; at: string; files: number; undone: number }[];
}

interface Diff {
  files: { path: string; kind: string }[];
  patch: string;
  omitted: string[];
  mixed: string[];
}

/** What an undo or a redo would do, or did. */
interface Undone {
  plan: string;
  note: string;
  complete: boolean;
  restored: string[];
  later: number[];
  files: { path: string; action: "restore" | "remove" | "keep" | "lost"; why: string }[];
}

interface Binding {
  id: number;
  workspace: string | null;
  mode: string;
  identity: "MATCH" | "MISMATCH" | "UNKNOWN";
  strict: boolean;
}

interface ChatOverview {
  id: number;
  title?: string;
  given_name?: string;
  cost?: { messages: number; characters: number; is_long: boolean; text: string; warning: string };
  binding: Binding | null;
  holds: { reason: string; text: string }[];
  running: {
    message_id: number;
    tool: string;
    summary: string;
    command?: string;
    output?: string;
    started_at?: string;
  }[];
  changes?: Changes;
  last_message: { id: number; state: string; why: string } | null;
  jobs: { id: number; command: string; state: string; ports?: number[] }[];
  deliveries: { id: string; state: string; reason: string; explanation: string; text: string }[];
}

interface SiteCheck {
  id: number;
  state: "running" | "passed" | "failed";
  /** What it waits for, while it runs. */
  note: string;
  summary: string;
  chat: Chat | null;
  stages: { name: string; label: string; outcome: "passed" | "failed" | "not_tried"; note: string }[];
}

/** The server's request that the browser with this `client_id` open a new chat, to take over from a binding's. */
interface HandoverRequest {
  id: number;
  binding: number;
  platform: string;
  client_id: string;
}

/** What a connected chat is doing, in codes. */
interface ChatStatus extends Chat {
  binding: number;
  status: "paused" | "held" | "waiting" | "working" | "done" | "ready";
  reason: string;
  finished_message: number | null;
}

interface Overview {
  version: string;
  paused: boolean;
  console_url: string;
  sites: SiteSettings;
  budgets?: Record<string, { characters: number; learned_characters: number | null; text: string }>;
  workspaces: { name: string; path: string; mode: string; default: boolean }[];
  warnings: { platform: string; transport: string; text: string }[];
  consents: Consent[];
  chat: ChatOverview | null;
  /** A server before 0.2.0 has none of these. */
  cards?: { consents: number[]; chat_name?: string; explanation: string; choices: CardChoice[] }[];
  more_cards?: number;
  alterations?: Record<string, string>;
  failures?: Record<string, string[]>;
  connected_chats?: ChatStatus[];
  finished_chats?: Chat[];
  handovers?: HandoverRequest[];
  checks?: Record<string, SiteCheck>;
}
