/**
 * The cards that wait, oldest first. A server before 0.2.0 sends none, so there each consent has its own.
 * @param {Overview} overview
 * @returns {Card[]}
 */
export function cardsOf({ cards, consents }) {
  const byId = new Map(consents.map((consent) => [consent.id, consent]));
  return (cards ?? consents.map(alone)).map(({ consents: ids, ...card }) => ({
    steps: ids.flatMap((id) => byId.get(id) ?? []),
    ...card,
  }));
}

/** @param {Consent} consent */
function alone({ id, choices }) {
  const own = choices.filter((choice) => choice.id !== "all");
  return { consents: [id], explanation: "", choices: own.map((choice) => ({ ...choice, consent: id })) };
}
