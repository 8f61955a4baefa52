// Checked by `tsc`, and never run: each of these mistakes in a content script must be a type error.
conductorScript(({ composer, turns }) => {
  // @ts-expect-error A content script's name that is not among the needs.
  void inspection;
  // @ts-expect-error An observer's name that is not among the needs.
  void exchanges;
  // @ts-expect-error The wrong type for a content script.
  composer.holds(1);
  // @ts-expect-error The wrong type for an observer.
  turns.markersIn(1);
});

// @ts-expect-error A need that no file offers.
conductorScript(({ nothing }) => nothing);
