// One try at sending a delivery: attach, insert, read back, press, and see the turn leave.
conductorScript(({ controls, until, insertion, composer, tab, UPLOAD_MS, uploads, inspection }, exports) => {
  const BUTTON_MS = 2_000;
  // A site empties its editor as soon as it takes a message. Text that is still there after this long was not taken.
  const TAKEN_MS = 3_000;
  const DECISION_MS = 30_000;
  const RESTORE_MS = 1_000;

  /** @typedef {{delivery_id: string, chat: Chat, text: string, marker: string, has_files: boolean}} SendRequest */

  class Sending {
    /** @type {Map<string, Promise<SendOutcome>>} */
    static #underWay = new Map();
    /** @type {EncodedFile[]} */
    #files = [];
    /** What the editor held after the last write, which may be less than the whole text. */
    #written = "";
    #touched = false;
    /** @type {string | null} */
    #turnId = null;
    /** @type {"taken" | "rejected" | null} */
    #siteDecision = null;
    #request;

    /** @param {SendRequest} request */
    constructor(request) {
      this.#request = request;
    }

    /**
     * A restarted background repeats its request. It joins the send under way, so that Send is pressed only once.
     * @param {SendRequest} request
     */
    static once(request) {
      const id = request.delivery_id;
      const outcome =
        Sending.#underWay.get(id) ?? new Sending(request).run().finally(() => Sending.#underWay.delete(id));
      Sending.#underWay.set(id, outcome);
      return outcome;
    }

    /** @returns {Promise<SendOutcome>} */
    async run() {
      const listening = new AbortController();
      for (const type of ["keydown", "paste", "drop", "compositionstart"]) {
        addEventListener(type, (event) => (this.#touched ||= event.isTrusted), {
          capture: true,
          signal: listening.signal,
        });
      }
      tab.listeners.add(this.#listen);
      try {
        const result = await this.#try();
        return result.outcome === "pressed" ? await this.#awaitDecision() : await this.#giveUp(result);
      } finally {
        listening.abort();
        tab.listeners.delete(this.#listen);
      }
    }

    /** @param {ChatEvent} event */
    #listen = (event) => {
      if (event.event === "history") return;
      if (event.event === "turn") {
        if (event.markers.includes(this.#request.marker)) this.#turnId = event.turn_id;
      } else if (event.event === "ended" && event.rejected) {
        if (!event.turn_id || event.turn_id === this.#turnId) this.#siteDecision ??= "rejected";
      } else if (this.#turnId && event.turn_id === this.#turnId) {
        this.#siteDecision ??= "taken";
      }
    };

    /** @returns {Promise<SendOutcome>} */
    async #try() {
      const { chat, text, has_files, delivery_id } = this.#request;
      if (uploads.ours.deliveryId !== delivery_id) uploads.removeOurs();
      if (has_files) {
        const files = await tab.post({ type: "files", view: tab.view(), delivery_id });
        const obstacle = inspection.obstacle(chat);
        if (obstacle) return { outcome: "held", reason: obstacle };
        if (!files || !(await uploads.attach(files, delivery_id)))
          return { outcome: "failed", reason: "upload_failed" };
        this.#files = files;
      }
      let reason = "not_inserted";
      let taken = 0;
      let wasDisabled = false;
      for (const way of await insertion.order(composer.element(), text)) {
        const obstacle = this.#written ? this.#interruption() : inspection.obstacle(chat);
        if (obstacle) return { outcome: "held", reason: obstacle };
        inspection.typed = text;
        this.#touched = false;
        insertion.last = { text, way };
        const exact = await composer.write(text, way);
        this.#written = this.#touched ? text : composer.text();
        // The person has attached a file meanwhile, or the page made one of the text that could not be removed.
        if (uploads.hasDraft()) return { outcome: "held", reason: "draft" };
        taken = Math.max(taken, composer.startHeld(text));
        if (!exact) continue;
        const button = await this.#sendButton();
        if (!uploads.present(this.#files)) return { outcome: "failed", reason: "upload_failed" };
        if (button && !composer.isEnabled(button)) {
          if (has_files) return { outcome: "failed", reason: "upload_failed" };
          wasDisabled = true;
          continue;
        }
        const click = () => controls.visible("send")?.click();
        for (const press of button ? [click, () => composer.pressEnter()] : [() => composer.pressEnter()]) {
          const result = await this.#press(press);
          if (result) return result;
        }
        reason = "not_accepted";
      }
      if (insertion.isLimit(taken)) return { outcome: "failed", reason: "too_long", taken_characters: taken };
      // A page may also refuse a long text by making a file of it, or by a Send that is disabled or does nothing.
      // In a hidden tab only the disabled Send counts, since the rest may pass once the tab is shown.
      const isTooLong = insertion.isLong(text) && (wasDisabled || !document.hidden);
      return { outcome: "failed", reason: isTooLong ? "too_long" : reason };
    }

    /** The Send button, once it is enabled or the wait is over. A site keeps it disabled until its uploads finish. */
    async #sendButton() {
      const ready = () => {
        const button = controls.visible("send");
        return (button && composer.isEnabled(button)) || !uploads.present(this.#files) || this.#interruption();
      };
      if (!(await until(ready, BUTTON_MS)) && this.#files.length && controls.visible("send"))
        await until(ready, UPLOAD_MS);
      return controls.visible("send");
    }

    /**
     * @param {() => void} press
     * @returns {Promise<SendOutcome | null>} null when the page took no notice
     */
    async #press(press) {
      const { delivery_id, text } = this.#request;
      const permitted = await tab.report({ type: "pressing", delivery_id });
      if (this.#turnId) return { outcome: "pressed" };
      // Nothing is awaited between this check and the press, so the page cannot change in between.
      const obstacle = this.#interruption();
      if (obstacle || !permitted) return { outcome: "held", reason: obstacle ?? "busy" };
      if (!composer.holds(text)) return null;
      const shown = controls.all("user_message").length;
      const wasEnabled = controls.visible("send");
      composer.announceSend();
      press();
      const reacted = () =>
        this.#turnId || this.#siteDecision || inspection.isBusy() || controls.all("user_message").length > shown;
      if (await until(() => reacted() || !composer.text().includes(this.#request.marker), TAKEN_MS))
        return { outcome: "pressed" };
      const button = controls.visible("send");
      return wasEnabled && !(button && composer.isEnabled(button)) ? { outcome: "pressed" } : null;
    }

    /** Why the send must stop, now that the editor holds Conductor's text. */
    #interruption() {
      const edited = this.#touched && !composer.holds(this.#written);
      // The person's file may show only once it is uploaded. Conductor's own may be redrawn by then, and look like one.
      const attached = !this.#request.has_files && uploads.hasDraft();
      return inspection.blocker(this.#request.chat) ?? (edited || attached ? "draft" : null);
    }

    /** @returns {Promise<SendOutcome>} */
    async #awaitDecision() {
      await until(() => this.#siteDecision, DECISION_MS);
      if (this.#siteDecision === "rejected") {
        await until(() => composer.holds(this.#request.text), RESTORE_MS);
        await this.#takeBack();
      } else if (this.#siteDecision) {
        uploads.forgetOurs();
      }
      return { outcome: "pressed" };
    }

    /**
     * @param {Exclude<SendOutcome, {outcome: "pressed"}>} result
     * @returns {Promise<SendOutcome>}
     */
    async #giveUp(result) {
      if (this.#turnId) return { outcome: "pressed" }; // The person pressed Send first.
      await this.#takeBack();
      if (result.outcome === "failed" && !["upload_failed", "too_long"].includes(result.reason) && document.hidden) {
        inspection.failedHidden = true;
        result = { outcome: "held", reason: "hidden" };
      }
      if (result.outcome === "held" && inspection.obstacle(this.#request.chat))
        void inspection.watch(this.#request.chat, result.reason);
      return result;
    }

    /** Removes what Conductor put in the composer, and keeps whatever the person added. */
    async #takeBack() {
      uploads.removeOurs();
      const ours = composer.comparable(this.#written);
      const present = composer.comparable(composer.text());
      if (ours && present.includes(ours)) await composer.replace(present.replace(ours, ""));
    }
  }

  exports.Sending = Sending;
});
