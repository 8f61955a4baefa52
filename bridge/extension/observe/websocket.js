// The hook on WebSocket. It listens to what arrives, and never to what the page sends.
(() => {
  "use strict";
  const { exchanges, installers, sockets } = ConductorObserver;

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

  installers.push(() => {
    globalThis.WebSocket = new Proxy(WebSocket, {
      construct(target, args, newTarget) {
        const socket = Reflect.construct(target, args, newTarget);
        for (const listener of sockets) listen(socket, listener);
        return socket;
      },
    });
    WebSocket.prototype.constructor = WebSocket;
  });
})();
