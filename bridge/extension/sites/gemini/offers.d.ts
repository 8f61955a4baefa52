interface SiteOffers {
  geminiAccount: typeof import("./account.js").geminiAccount;
  geminiEnvelopes: typeof import("./envelopes.js").geminiEnvelopes;
  geminiPrompts: typeof import("./prompts.js").geminiPrompts;
  geminiResponse: typeof import("./response.js").geminiResponse;
}
