interface SiteOffers {
  chatgptConversation: (typeof import("./conversation.js"))["chatgptConversation"];
  chatgptDelta: (typeof import("./delta.js"))["chatgptDelta"];
  chatgptMessages: (typeof import("./messages.js"))["chatgptMessages"];
  chatgptStream: (typeof import("./stream.js"))["chatgptStream"];
}

declare namespace Observe {
  type ChatgptDecoder = ReturnType<Offered["chatgptStream"]["decoder"]>;
}
