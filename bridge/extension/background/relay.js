import { sameChat } from "./chats.js";
import { sha256 } from "./digest.js";
import { WALLS } from "./receipts.js";

/** Turns what a page saw into frames for the server, and into evidence about deliveries. */
export class Relay {
  #receipts;
  #ledger;
  #outbox;

  /**
   * @param {import("./receipts.js").Receipts} receipts
   * @param {import("./ledger.js").Ledger} ledger
   * @param {Pick<import("./outbox.js").Outbox, "add">} outbox
   */
  constructor(receipts, ledger, outbox) {
    this.#receipts = receipts;
    this.#ledger = ledger;
    this.#outbox = outbox;
  }

  /**
   * @param {ChatEvent} event
   * @param {Chat} chat the event's own chat, which the tab may since have left
   * @param {ChatTab} tab
   */
  async take(event, chat, tab) {
    switch (event.event) {
      case "turn":
        return this.#turn(event, chat, tab);
      case "accepted":
        return this.#accepted(event, chat);
      case "final":
        return this.#final(event, chat, tab);
      case "ended":
        return this.#ended(event, chat, tab);
      case "history":
        return this.#history(event, chat);
    }
  }

  /**
   * @param {TurnEvent} event
   * @param {Chat} chat
   * @param {ChatTab} tab
   */
  async #turn({ turn_id, kind, markers, verdict, taken_characters }, chat, tab) {
    const judged = { ...(verdict && { verdict }), ...(taken_characters && { taken_characters }) };
    const frame = { type: "browser.turn", ...chat, turn_id, ...judged };
    const marked = this.#unsentWith(markers);
    // The kind and the chat are read from the request, and may be guesses. The click and the marker are certain.
    const pressed = marked.find((entry) => entry.state === "clicked" && entry.tab_id === tab.id && !entry.turn_id);
    if (kind !== "send" && !pressed) {
      // An edit or a regenerate replaces the branch that waiting replies belong to, so they are dropped.
      // An agent's task, which has `open` set, belongs to no branch and stays.
      for (const { delivery } of this.#receipts.offersFor(chat)) {
        if (!delivery.open) this.#receipts.offers.delete(delivery.delivery_id);
      }
      return this.#outbox.add({ ...frame, kind });
    }
    const entry = pressed ?? marked.find((candidate) => sameChat(candidate.chat, chat));
    const ours = entry?.state !== "unsent" && entry?.tab_id === tab.id;
    // A person may paste a delivery and send it. That is their turn, but it must not be sent again.
    if (entry) await this.#ledger.update(entry, { state: "clicked", tab_id: tab.id, turn_id });
    await this.#outbox.add(
      ours ? { ...frame, kind: "delivery", delivery_id: entry.delivery_id } : { ...frame, kind: "person" },
    );
  }

  /**
   * @param {TurnFields} event
   * @param {Chat} chat
   */
  async #accepted(event, chat) {
    for (const offer of this.#receipts.offersFor(chat)) offer.walled = false;
    const entry = this.#deliveryOf(event);
    if (entry && sameChat(entry.chat, chat)) await this.#receipts.sent(entry, chat);
  }

  /**
   * @param {FinalEvent} event
   * @param {Chat} chat
   * @param {ChatTab} tab
   */
  async #final(event, chat, tab) {
    await this.#accepted(event, chat);
    const { raw_text, via = "stream" } = event;
    // Only some pages show a message's id. For the others, a hash of its position and text serves as one.
    const id = event.assistant_message_id;
    const assistant_message_id = id.startsWith("#")
      ? `dom-${await sha256(`${chat.conversation_id}${id}\n${raw_text}`)}`
      : id;
    await this.#outbox.add({
      ...finalMessage(chat, tab, { assistant_message_id, raw_text, model: event.model }, via),
      ...this.#answering(event, chat),
    });
  }

  /**
   * @param {EndedEvent} event
   * @param {Chat} chat
   * @param {ChatTab} tab
   */
  async #ended(event, chat, tab) {
    const { reason, rejected, turn_id } = event;
    // A site may refuse in a call of its own, before any turn request.
    const [clicked] = this.#ledger.filter(({ state, tab_id }) => state === "clicked" && tab_id === tab.id);
    const entry = this.#deliveryOf(event) ?? (rejected && !turn_id && !clicked?.turn_id ? clicked : undefined);
    const isWall = WALLS.includes(reason);
    if (entry && entry.state !== "sent") {
      if (rejected) await this.#receipts.rejected(entry, reason);
      else if (reason !== "unreadable") await this.#receipts.uncertain(entry, "unconfirmed");
      if (rejected && !isWall) return;
    }
    await this.#outbox.add({
      type: "browser.problem",
      ...chat,
      ...(isWall || reason === "unreadable" ? { kind: reason } : { kind: "incomplete", detail: reason }),
      transport: event.transport ?? undefined,
      ...this.#answering(event, chat),
    });
  }

  /**
   * @param {HistoryEvent} event
   * @param {Chat} chat
   */
  async #history({ turns }, chat) {
    for (const entry of this.#unsentWith(turns.flatMap(({ markers }) => markers))) {
      const isItsChat = entry.chat.conversation_id ? sameChat(entry.chat, chat) : entry.chat.platform === chat.platform;
      if (isItsChat) await this.#receipts.sent(entry, chat);
    }
  }

  /** @param {string[]} markers */
  #unsentWith(markers) {
    return this.#ledger.filter(({ state, marker }) => state !== "sent" && markers.includes(marker));
  }

  /**
   * @param {TurnFields} event
   * @returns {LedgerEntry | undefined}
   */
  #deliveryOf({ turn_id }) {
    return turn_id ? this.#ledger.filter((entry) => entry.turn_id === turn_id)[0] : undefined;
  }

  /**
   * @param {TurnFields} event
   * @param {Chat} chat
   */
  #answering(event, chat) {
    const entry = this.#deliveryOf(event);
    const delivery_id = entry && sameChat(entry.chat, chat) ? entry.delivery_id : undefined;
    return { in_reply_to: event.turn_id ?? undefined, delivery_id };
  }
}

/**
 * @param {Chat} chat
 * @param {ChatTab} tab
 * @param {Answer} answer
 * @param {string} via
 * @returns {Frame}
 */
export function finalMessage(chat, tab, { assistant_message_id, raw_text, model }, via) {
  return {
    type: "browser.final_message",
    ...chat,
    assistant_message_id,
    raw_text,
    observed_at: Date.now(),
    principal: tab.principal ?? undefined,
    model: model ?? undefined,
    via,
  };
}
