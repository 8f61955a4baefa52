interface SiteOffers {
  geminiAccount: (typeof import("./account.js"))["geminiAccount"];
  geminiEnvelopes: (typeof import("./envelopes.js"))["geminiEnvelopes"];
  geminiPrompts: (typeof import("./prompts.js"))["geminiPrompts"];
  geminiResponse: (typeof import("./response.js"))["geminiResponse"];
}

declare namespace Observe {
  type GeminiProgress = ReturnType<Offered["geminiResponse"]["progress"]>;

  interface GeminiResponse {
    conversationId: string | null;
    responseId: string | null;
    /** Of the first candidate, which is the one shown. */
    candidateId: string | null;
    text: string;
    complete: boolean;
    final: boolean;
    model: string | null;
  }
}
