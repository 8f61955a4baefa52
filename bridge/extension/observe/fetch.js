// The hook on `fetch`.
"use strict";
conductorScript(({ exchanges }) => {
  /**
   * Reads a body to its end at the network's pace, as a hidden page may read slowly.
   * @param {ReadableStreamDefaultReader<Observe.Bytes>} reader
   * @param {Observe.Tap} tap
   * @param {(chunk: Observe.Bytes) => void} [forward]
   */
  async function drain(reader, tap, forward) {
    for (let read = await reader.read(); !read.done; read = await reader.read()) {
      if (tap.ignored && !forward) return reader.cancel();
      tap.data(read.value);
      if (read.value.length > 0) forward?.(read.value);
    }
    tap.end("closed");
  }

  /**
   * Copies the properties that the `Response` constructor cannot set.
   * @param {Response} copy
   * @param {Response} original
   * @returns {Response}
   */
  function resemble(copy, original) {
    const { url, redirected, type, headers } = original;
    const clone = () => resemble(Response.prototype.clone.call(copy), original);
    for (const [key, value] of Object.entries({ url, redirected, type, headers, clone })) {
      Object.defineProperty(copy, key, { value, configurable: true, writable: key === "clone" });
    }
    return copy;
  }

  /**
   * Passes a stream to the page through the tap. With a `clone()`, a page that aborts on the end frame could
   * destroy that frame before the clone has it, and a page that cancels its reader would not close the connection.
   * @param {Response} response
   * @param {ReadableStream<Observe.Bytes>} body
   * @param {Observe.Tap} tap
   * @param {() => void} failed
   */
  function relay(response, body, tap, failed) {
    const reader = body.getReader();
    const stream = new ReadableStream({
      type: "bytes",
      start(controller) {
        // A byte stream takes a chunk's buffer away from its sender, so the page gets a copy.
        drain(reader, tap, (chunk) => controller.enqueue(chunk.slice()))
          .then(() => {
            controller.close();
            controller.byobRequest?.respond(0);
          })
          .catch((error) => {
            failed();
            controller.error(error);
          });
      },
      cancel(reason) {
        tap.end("aborted");
        return reader.cancel(reason);
      },
    });
    return resemble(new Response(stream, response), response);
  }

  /** @param {Response} response @param {Observe.Tap} tap @param {() => void} failed */
  function observe(response, tap, failed) {
    if (tap.ignored) return response;
    tap.head(response.status, (name) => response.headers.get(name));
    // Browsers give these two statuses an empty body, and refuse to construct a response with one.
    const relayable = response.ok && response.status !== 204 && response.status !== 205;
    if (tap.streams && relayable && response.body) return relay(response, response.body, tap, failed);
    const copy = response.clone().body;
    if (copy) drain(copy.getReader(), tap).catch(failed);
    else tap.end("closed");
    return response;
  }

  /** @param {unknown} input @param {RequestInit} [init] */
  function watch(input, init) {
    try {
      const request = input instanceof Request ? input : undefined;
      const method = init?.method ?? request?.method ?? "GET";
      const tap = exchanges.watch("fetch", method, request?.url ?? String(input), init?.body ?? request);
      const signal = init?.signal ?? request?.signal;
      return tap && { tap, failed: () => tap.end(signal?.aborted ? "aborted" : "failed") };
    } catch {
      // The browser's own fetch tells the page what is wrong with its arguments.
      return null;
    }
  }

  globalThis.fetch = new Proxy(globalThis.fetch, {
    apply(target, self, args) {
      const watched = watch(args[0], args[1]);
      /** @type {Promise<Response>} */
      const result = Reflect.apply(target, self, args);
      if (!watched) return result;
      return result.then(
        (response) => {
          try {
            return observe(response, watched.tap, watched.failed);
          } catch {
            watched.tap.end("garbled");
            return response;
          }
        },
        (error) => {
          watched.failed();
          throw error;
        },
      );
    },
  });
});
