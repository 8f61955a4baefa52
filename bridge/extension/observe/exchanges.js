// Passes each request that a hook sees to the site's routes that match it, on a queue apart from the page's own code.
"use strict";
conductorScript(({ routes, bodies, record }, exports) => {
  // One queue for the whole page. Decompression is asynchronous, and a reply can come on another connection than its
  // request, so only this keeps events in the order of the traffic. It also keeps every exception from the page.
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  /** @type {(() => void)[] | null} What the page has done before its site's definition came, in order. */
  let early = [];
  /** @type {{routes: Observe.Route[], sockets: Observe.SocketRoute[]}} */
  let defined = { routes: [], sockets: [] };

  /** @param {() => void} step */
  function onceDefined(step) {
    if (early) early.push(step);
    else step();
  }

  /** @param {() => unknown} task */
  function enqueue(task) {
    onceDefined(() => (queue = queue.then(task).catch(() => {})));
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

  /** @param {string} method @param {URL} url A definition's routes come first, so that one can repair a site's code. */
  const routesFor = (method, url) =>
    [...defined.routes, ...routes].filter((one) => (one.method ?? method) === method && one.path.test(url.pathname));

  /** @param {Observe.Route[]} matching */
  const mainOf = (matching) => matching.find(({ reads, alongside }) => reads !== "address" && !alongside);

  /** @param {Observe.Sighting["via"]} via @param {string} method @param {URL} url @param {unknown} body */
  function watch(via, method, url, body) {
    const matching = routesFor(method, url);
    /** @param {Observe.Route} route */
    const requestFor = (route) => ({ url, method, groups: route.path.exec(url.pathname)?.slice(1) ?? [] });
    for (const route of matching.filter(({ reads }) => reads === "address")) {
      enqueue(() => route.open({ ...requestFor(route), body: new Uint8Array() }));
    }
    const readers = [mainOf(matching) ?? [], matching.filter(({ alongside }) => alongside)].flat();
    const recorded = record.request({ via, method, url, reads: readers[0]?.reads }, body);
    const taps = [...readers.map((route) => tap(route, requestFor(route), body)), ...(recorded ? [recorded] : [])];
    return taps.length > 0 ? taps.reduce(both) : null;
  }

  /**
   * The definition comes some milliseconds after the page starts. The page is not kept waiting for it: what a request
   * brings until then is kept, and read afterwards if a route turns out to want it.
   * @param {Observe.Sighting["via"]} via @param {string} method @param {URL} url @param {unknown} body
   * @returns {Observe.Tap}
   */
  function watchLater(via, method, url, body) {
    const kept = bodies.keep(body);
    /** @type {Observe.Tap | null | undefined} */
    let real;
    onceDefined(() => (real = watch(via, method, url, kept)));
    return {
      get streams() {
        return real?.streams ?? mainOf(routesFor(method, url))?.reads === "stream";
      },
      get ignored() {
        return real === null;
      },
      head: (status, header) => onceDefined(() => real?.head(status, header)),
      data: (chunk) => onceDefined(() => real?.data(chunk)),
      end: (how) => onceDefined(() => real?.end(how)),
    };
  }

  exports.exchanges = {
    enqueue,
    onceDefined,

    /** @param {Observe.Route[]} routes @param {Observe.SocketRoute[]} sockets */
    define(routes, sockets) {
      const steps = early ?? [];
      [defined, early] = [{ routes, sockets }, null];
      for (const step of steps) step();
    },

    /** @param {URL} url */
    socketRoutes: (url) => defined.sockets.filter(({ path }) => path.test(url.pathname)),

    /** @param {Observe.Sighting["via"]} via @param {string} verb @param {string} address @param {unknown} body */
    watch(via, verb, address, body) {
      return (early ? watchLater : watch)(via, verb.toUpperCase(), new URL(address, document.baseURI), body);
    },
  };
});
