// Passes each request that a hook sees to the site's routes that match it, on a queue apart from the page's own code.
"use strict";
conductorScript(({ routes, bodies, record }, exports) => {
  // One queue for the whole page. Decompression is asynchronous, and a reply can come on another connection than its
  // request, so only this keeps events in the order of the traffic. It also keeps every exception from the page.
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();

  /** @param {() => unknown} task */
  function enqueue(task) {
    queue = queue.then(task).catch(() => {});
  }

  // The queue runs behind the page, so the content script can ask to be told when the traffic so far has been read.
  document.addEventListener("conductor:catch-up", (event) => {
    const { detail } = /** @type {CustomEvent} */ (event);
    enqueue(() => document.dispatchEvent(new CustomEvent("conductor:caught-up", { detail })));
  });

  /**
   * @param {Observe.Route} route
   * @param {Omit<Observe.Request, "body">} request
   * @param {unknown} body
   * @returns {Observe.Tap}
   */
  function tap(route, request, body) {
    const sent = bodies.readRequest(body).catch(() => new Uint8Array());
    const decoder = new TextDecoder();
    /** @type {Observe.Exchange | void} */
    let exchange;
    let garbled = false;

    enqueue(async () => (exchange = route.open({ ...request, body: await sent })));
    return {
      streams: route.reads === "stream",
      head(status, header) {
        const head = { status, ok: status >= 200 && status < 300, challenged: header("cf-mitigated") === "challenge" };
        enqueue(() => exchange?.head?.(head));
      },
      data(chunk) {
        enqueue(async () => {
          if (!exchange || garbled) return;
          try {
            if (typeof chunk === "string") exchange.text?.(chunk);
            else if (exchange.bytes) await exchange.bytes(chunk);
            else exchange.text?.(decoder.decode(chunk, { stream: true }));
          } catch {
            garbled = true;
          }
        });
      },
      end(how) {
        enqueue(() => {
          const ending = exchange;
          exchange = undefined;
          ending?.end(garbled && how === "closed" ? "garbled" : how);
        });
      },
    };
  }

  /** @param {Observe.Tap} first @param {Observe.Tap} second @returns {Observe.Tap} */
  function both(first, second) {
    const taps = [first, second];
    return {
      streams: first.streams,
      head: (status, header) => taps.forEach((each) => each.head(status, header)),
      data: (chunk) => taps.forEach((each) => each.data(chunk)),
      end: (how) => taps.forEach((each) => each.end(how)),
    };
  }

  exports.exchanges = {
    enqueue,

    /** @param {Observe.Sighting["via"]} via @param {string} verb @param {string} address @param {unknown} body */
    watch(via, verb, address, body) {
      const method = verb.toUpperCase();
      const url = new URL(address, document.baseURI);
      /** @type {{route: Observe.Route, request: Omit<Observe.Request, "body">} | undefined} */
      let reading;
      for (const route of routes) {
        const match = (route.method ?? method) === method && route.path.exec(url.pathname);
        if (!match) continue;
        const request = { url, method, groups: match.slice(1) };
        if (route.reads === "address") enqueue(() => route.open({ ...request, body: new Uint8Array() }));
        else reading ??= { route, request };
      }
      const recorded = record.request({ via, method, url, reads: reading?.route.reads }, body);
      if (!reading) return recorded;
      const decoded = tap(reading.route, reading.request, body);
      return recorded ? both(decoded, recorded) : decoded;
    },
  };
});
