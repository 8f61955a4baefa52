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
  | "answer_error"
  | "login"
  | "challenge";

type Selectors = Partial<Record<Control, string[]>>;

interface SiteControls {
  platform: string;
  label: string;
  origin: string;
  loginPath: RegExp;
  conversationId(path: string): string | null;
  chatPath(conversationId: string): string;
  newChatPath(model: string | null): string;
  selectors: Selectors;
}

declare var conductorSites: Record<string, SiteControls>;

type SiteSettings = Record<string, { send_gap_ms: number; selectors: Selectors }>;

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

type TurnEvent = TurnFields & {
  event: "turn";
  turn_id: string;
  kind: "send" | "regenerate" | "edit";
  markers: string[];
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

/** After `pressed` the turn's own events decide. The other outcomes promise that nothing was sent. */
type SendOutcome = { outcome: "pressed" } | { outcome: "held" | "failed"; reason: string };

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

type LinkState = "unpaired" | "offline" | "refused" | "connected";

/** What the background knows and the server cannot. */
interface LocalStatus {
  link: LinkState;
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

interface Binding {
  id: number;
  workspace: string | null;
  mode: string;
  identity: "MATCH" | "MISMATCH" | "UNKNOWN";
  strict: boolean;
}

interface ChatOverview {
  id: number;
  binding: Binding | null;
  holds: { reason: string; text: string }[];
  running: { message_id: number; tool: string; summary: string }[];
  last_message: { id: number; state: string; why: string } | null;
  jobs: { id: number; command: string; state: string }[];
  deliveries: { id: string; state: string; reason: string; explanation: string; text: string }[];
}

interface Overview {
  version: string;
  paused: boolean;
  console_url: string;
  sites: SiteSettings;
  workspaces: { name: string; path: string; mode: string; default: boolean }[];
  warnings: { platform: string; transport: string; text: string }[];
  consents: Consent[];
  chat: ChatOverview | null;
}
