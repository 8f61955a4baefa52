// A list's range of days, in the viewer's time zone. The server is sent the moments at which it begins and ends.

/** @param {string} selector */
const input = (selector) => /** @type {HTMLInputElement} */ (document.querySelector(`#dates ${selector}`));

/**
 * The day of a moment, or one some days from it, as a date field holds it.
 * @param {Date} time
 */
function dayOf(time, later = 0) {
  if (isNaN(time.getTime())) return "";
  return new Date(Date.UTC(time.getFullYear(), time.getMonth(), time.getDate() + later)).toISOString().slice(0, 10);
}

/** @param {string} day */
function startOf(day, later = 0) {
  // Noon, since a change of the clocks may skip midnight.
  const noon = new Date(`${day}T12:00`);
  return day && new Date(noon.getFullYear(), noon.getMonth(), noon.getDate() + later).toISOString();
}

const form = document.getElementById("dates");
if (form) {
  const [first, last] = [input("#first-day"), input("#last-day")];
  const [since, before] = [input("[name=since]"), input("[name=before]")];
  first.value = dayOf(new Date(since.value));
  last.value = dayOf(new Date(Date.parse(before.value) - 1));
  form.addEventListener("submit", ({ submitter }) => {
    if (submitter?.dataset.daysAgo) first.value = last.value = dayOf(new Date(), -Number(submitter.dataset.daysAgo));
    if (last.value && first.value > last.value) [first.value, last.value] = [last.value, first.value];
    since.value = startOf(first.value);
    before.value = startOf(last.value, 1);
  });
}
