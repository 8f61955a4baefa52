/**
 * Opens Chromium's side panel or Firefox's sidebar. Both do so only in direct answer to a click or a key, so nothing
 * may be awaited first.
 * @param {number} windowId
 * @returns {Promise<void>}
 */
export function openPanel(windowId) {
  const { sidePanel, sidebarAction } = /** @type {any} */ (chrome);
  return sidePanel ? sidePanel.open({ windowId }) : sidebarAction.open();
}
