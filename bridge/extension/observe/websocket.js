// The hook on WebSocket. The sites' listeners get what arrives. What the page sends goes only to report/record.js.
"use strict";
conductorScript(({ exchanges, sockets, record }) => {
  /** @type {WeakMap<WebSocket, ReturnType<typeof record.socket>>} */
  const records = new WeakMap();

  /** @param {WebSocket} socket @param {string | URL} address */
  function keepRecord(socket, address) {
    const recorded = record.socket(new URL(address, document.baseURI));
    if (!recorded) return;
    records.set(socket, recorded);
    socket.addEventListener("message", ({ data }) => recorded.received(data));
    socket.addEventListener("close", recorded.closed);
  }

  /** @param {WebSocket} socket @param {Observe.SocketListener} listener */
  function listen(socket, listener) {
    socket.addEventListener("open", () => {
      exchanges.enqueue(listener.opened);
      socket.addEventListener("close", () => exchanges.enqueue(listener.closed));
    });
    socket.addEventListener("message", ({ data }) => {
      if (typeof data === "string") exchanges.enqueue(() => listener.message(data));
    });
  }

  globalThis.WebSocket = new Proxy(WebSocket, {
    construct(target, args, newTarget) {
      const socket = Reflect.construct(target, args, newTarget);
      for (const listener of sockets) listen(socket, listener);
      keepRecord(socket, args[0]);
      return socket;
    },
  });
  WebSocket.prototype.constructor = WebSocket;
  WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
    apply(target, socket, args) {
      const result = Reflect.apply(target, socket, args);
      records.get(socket)?.sent(args[0]);
      return result;
    },
  });
});
