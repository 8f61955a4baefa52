// What Unfold's frame leaves undone: the focus goes into the filters when they open, and the menu shows its place.

const filters = document.getElementById("changelist-filter");
// They have a size only once they are shown, and cannot take the focus before.
if (filters) {
  const enter = () => filters.matches(":focus-within") || filters.querySelector("a")?.focus();
  new ResizeObserver(enter).observe(filters);
}

const places = document.querySelector(".c-groups");
const here = /** @type {HTMLElement | null} */ (document.querySelector(".c-place[aria-current]"));
// Not `scrollIntoView`, which also moves the point from which Tab starts.
if (places && here) {
  const reveal = () => (places.scrollTop = here.offsetTop + 2 * here.offsetHeight - places.clientHeight);
  new ResizeObserver(reveal).observe(here);
}
