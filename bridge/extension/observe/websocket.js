// The hook on WebSocket.
"use strict";
conductorScript(({ exchanges, sockets, record }) => {
  /** @type {WeakMap<WebSocket, (data: unknown) => void>} */
  const onSend = new WeakMap();

  /** @param {WebSocket} socket @param {URL} url */
  function watch(socket, url) {
    /** @type {Observe.SocketListener[]} */
    let listeners = [];
    /** @type {ReturnType<typeof record.socket>} */
    let recorded = null;
    exchanges.onceDefined(() => {
      listeners = [...sockets, ...exchanges.socketRoutes(url).map((route) => route.open(url))];
      recorded = record.socket(url, listeners);
    });
    /** @param {(listener: Observe.SocketListener) => void} call */
    const tell = (call) => exchanges.onceDefined(() => listeners.forEach((one) => exchanges.enqueue(() => call(one))));

    socket.addEventListener("open", () => {
      tell((listener) => listener.opened());
      socket.addEventListener("close", () => tell((listener) => listener.closed()));
    });
    socket.addEventListener("message", ({ data }) => {
      exchanges.onceDefined(() => recorded?.received(data));
      if (typeof data === "string") tell((listener) => listener.message(data));
    });
    socket.addEventListener("close", () => exchanges.onceDefined(() => recorded?.closed()));
    onSend.set(socket, (data) => {
      recorded?.sent(data);
      if (typeof data === "string") tell((listener) => listener.sent?.(data));
    });
  }

  globalThis.WebSocket = new Proxy(WebSocket, {
    construct(target, args, newTarget) {
      const socket = Reflect.construct(target, args, newTarget);
      watch(socket, new URL(args[0], document.baseURI));
      return socket;
    },
  });
  WebSocket.prototype.constructor = WebSocket;
  WebSocket.prototype.send = new Proxy(WebSocket.prototype.send, {
    apply(target, socket, args) {
      const result = Reflect.apply(target, socket, args);
      onSend.get(socket)?.(args[0]);
      return result;
    },
  });
});
