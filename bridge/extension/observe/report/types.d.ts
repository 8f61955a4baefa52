/** The record of a page's last turns, and the site report that is made from it. */
declare namespace Observe {
  interface Sighting {
    via: "fetch" | "xhr" | "websocket";
    method: string;
    url: URL;
    /** Undefined when no route reads it. */
    reads?: Route["reads"];
  }

  /** `data` is a chunk of a response, `message` and `sent` are a socket's, and `gap` stands for dropped steps. */
  interface Step {
    step: "open" | "head" | "data" | "message" | "sent" | "gap" | "end";
    /** Its place among the steps of all exchanges. */
    order: number;
    at_ms: number;
    bytes?: Bytes;
    status?: number;
    challenged?: boolean;
    how?: Ending;
  }

  /** One request or socket, not yet redacted. */
  interface Kept {
    via: Sighting["via"];
    method: string;
    url: string;
    /** The page's own address at the time. */
    page: string;
    recognised: boolean;
    /** False when only its address was noted. */
    read: boolean;
    steps: Step[];
    size: number;
  }

  /** Redacted traffic: JSON in which `{$sse: …}`, `{$proto: …}` and the like say how a part was encoded. */
  type Piece = Json;

  /** Where a value was found, which decides what may be kept of it. */
  interface Place {
    redaction: Redaction;
    /** The nearest key above it. Empty where fields are known by their position alone. */
    key: string;
    depth: number;
    /** In something that the page sent. */
    sent: boolean;
    /** In a refusal or an error. */
    failing: boolean;
    /** Directly in a transport's envelope, whose strings are tags and encoded messages, never a person's text. */
    enveloped?: boolean;
    /** Redacts server-sent events that are nested in a string. */
    events(text: string, place: Place): Piece[];
  }

  /** The placeholders of one report. One id gets the same one everywhere. */
  interface Redaction {
    /** A key, a path's segment or an event's name. */
    name(value: string): string;
    string(value: string, place: Place): Piece;
    number(value: number, place: Place): Piece;
    path(path: string): string;
    address(address: string): string;
    hasSeen(value: string): boolean;
  }

  interface PageReport {
    address: string;
    at_ms: number;
    /** The turns, finals and endings that the observers reported at the time. */
    events: Json[];
    traffic: Json[];
  }
}
