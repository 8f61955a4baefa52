// Attaching files to the message in the composer.
conductorScript(({ controls, until, composer, tab }, exports) => {
  const MENU_MS = 2_000;
  const CARD_MS = 10_000;
  const UPLOAD_MS = 120_000;

  exports.uploads = {
    /** What Conductor last attached, to tell it from the person's files. Names are kept as a page may redraw a card. */
    ours: { deliveryId: "", names: /** @type {string[]} */ ([]), cards: /** @type {Element[]} */ ([]) },

    /** @type {{name: string, type: string}[]} The files that the page has been given since the last message. */
    given: [],

    install() {
      /** @param {any} event */
      const note = ({ target, dataTransfer, clipboardData }) => {
        const files = (dataTransfer ?? clipboardData ?? target).files ?? [];
        for (const { name, type } of files) this.given.push({ name, type });
      };
      for (const type of ["change", "drop", "paste"]) addEventListener(type, note, true);
      tab.listeners.add((event) => {
        if (event.event === "turn" && event.kind === "send") this.given = [];
      });
    },

    /** @param {Element} card */
    isOurs(card) {
      return this.ours.cards.includes(card) || this.ours.names.some((name) => card.textContent?.includes(name));
    },

    forgetOurs() {
      this.ours = { deliveryId: "", names: [], cards: [] };
    },

    /** Where the site has no selector for a file's card, the person's file is known by its name or its thumbnail. */
    hasDraft() {
      if (controls.selectors("attachment").length > 0) return composer.cards().some((card) => !this.isOurs(card));
      const hasThumbnail = () => composer.area()?.querySelector('img[src^="blob:"], img[src^="data:"]');
      return this.given.some(({ name, type }) => this.isNamed(name) || (type.startsWith("image/") && hasThumbnail()));
    },

    /** @param {Control} name */
    areaShows(name) {
      const area = composer.area();
      return Boolean(area && controls.visible(name, area));
    },

    /** @param {EncodedFile[]} files A file shows as a card, or at least by its name. */
    present(files) {
      return composer.cards().length >= files.length || files.every(({ name }) => this.isNamed(name));
    },

    /** @param {string} name A file's, which some sites show without its extension. */
    isNamed(name) {
      const text = composer.area()?.textContent?.replace(composer.element()?.textContent ?? "", "") ?? "";
      return text.includes(name) || this.hasLabel(name.replace(/\.\w+$/, ""));
    },

    /** @param {string} label All the text of one element beside the editor. */
    hasLabel(label) {
      const editor = composer.element();
      const leaves = [...(composer.area()?.querySelectorAll(":not(:has(*), :empty)") ?? [])];
      return leaves.some((leaf) => leaf.textContent?.trim() === label && !editor?.contains(leaf));
    },

    /**
     * @param {EncodedFile[]} files
     * @param {string} deliveryId
     * @returns {Promise<boolean>} whether the page shows every one of them as uploaded
     */
    async attach(files, deliveryId) {
      const oldErrors = new Set(controls.all("upload_error").filter((alert) => alert.textContent?.trim()));
      const failed = () =>
        controls.all("upload_error").some((alert) => alert.textContent?.trim() && !oldErrors.has(alert));
      const alreadyThere = this.ours.deliveryId === deliveryId && this.present(files);
      this.ours = { deliveryId, names: files.map(({ name }) => name), cards: [] };
      if (!alreadyThere && !(await this.handOver(files))) return false;
      this.given = []; // Those were Conductor's own.
      // Some sites show a file only once it has arrived, and keep Send disabled until then.
      const shown = () => failed() || this.present(files);
      if (!(await until(shown, CARD_MS)) && controls.visible("send")) await until(shown, UPLOAD_MS);
      const settled = await until(() => failed() || !this.present(files) || !this.areaShows("uploading"), UPLOAD_MS);
      this.ours.cards = composer.cards().slice(0, files.length);
      return Boolean(settled) && !failed() && this.present(files);
    },

    /** @param {EncodedFile[]} files */
    async handOver(files) {
      const dataTransfer = new DataTransfer();
      // Firefox hides from a page the dropped files that an extension added, so there they are added as the page would.
      const { items } =
        /** @type {{ wrappedJSObject?: DataTransfer }} */ (dataTransfer).wrappedJSObject ?? dataTransfer;
      for (const { name, media_type, base64 } of files) {
        const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
        items.add(new File([bytes], name, { type: media_type }));
      }
      const findInput = () => controls.all("file_input")[0];
      const menu = findInput() ? undefined : controls.visible("upload_menu");
      menu?.click();
      const input = menu ? await until(findInput, MENU_MS) : findInput();
      if (input instanceof HTMLInputElement) {
        input.files = dataTransfer.files;
        input.dispatchEvent(new Event("change", { bubbles: true }));
        return true;
      }
      const zone = controls.visible("drop_zone");
      for (const type of ["dragenter", "dragover", "drop"]) {
        zone?.dispatchEvent(new DragEvent(type, { bubbles: true, cancelable: true, dataTransfer }));
      }
      return Boolean(zone);
    },

    removeOurs() {
      for (const card of composer.cards()) if (this.isOurs(card)) controls.all("remove_attachment", card)[0]?.click();
    },
  };

  exports.UPLOAD_MS = UPLOAD_MS;
});
