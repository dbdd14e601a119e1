// Ctrl+Z and Ctrl+Shift+Z press Undo and Redo, except where they are typing's own.
window.undoKeys ??= document.addEventListener("keydown", (event) => {
  const isTyping = event.composedPath()[0].matches?.("textarea, input:not([type=range], [type=checkbox], [role=combobox])");
  const isZ = (event.ctrlKey || event.metaKey) && !event.altKey && event.key.toLowerCase() === "z";
  if (!isZ || isTyping || document.querySelector("[role=dialog]")) return;
  event.preventDefault();
  document.querySelector(`.st-key-${event.shiftKey ? "redo" : "undo"} button`)?.click();
}) ?? true;
