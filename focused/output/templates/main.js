function draw() {
  updateRows();
  drawReview();
}

const redraw = () => keepingPlace(draw);

// Where the browser refuses the clipboard, the command is left selected.
async function copy(button) {
  const command = byId(button.dataset.copy);
  getSelection().selectAllChildren(command);
  button.textContent = await navigator.clipboard?.writeText(command.textContent).then(() => "Copied", () => null) ?? "Selected";
  setTimeout(() => { button.textContent = "Copy"; }, 2000);
}

// Y and N mark the row that has the focus while it or its text is in view, and else the page under review.
// After a row has left the table, no other has the focus, and they mark nothing.
function markByKey(target, mark) {
  const id = pageAround(target);
  const current = id ?? table.current;
  if (byId("pages").contains(target) && (rowOf(current) ? isRowInView(current) : isInView(byId("rows")))) {
    if (id) markRow(id, mark);
  } else if (id && !isCardInView()) {
    rowOf(id).scrollIntoView({ block: "center" });
  } else {
    answer(mark);
  }
}

// U changes only a page that can be seen: in a row, in the row that has just left the table, or on the card.
function undoByKey(target) {
  const [id, last] = [pageAround(target), lastStep()];
  if (id && isRowInView(id)) undoAtRow(id);
  else if (id && !isCardInView()) rowOf(id).scrollIntoView({ block: "center" });
  else if (last && (target === byId("rows") || isRowInView(last.id))) undo(last);
  else undoOnCard();
}

function takeKey(event) {
  if (event.ctrlKey && !event.altKey || event.metaKey || event.altKey && !event.ctrlKey || event.target.matches("input, select")) return;
  if (event.repeat && event.key === "Enter") event.preventDefault(); // or a held key would click a button again and again
  const once = (act) => () => event.repeat || act();
  const move = (step) => () => moveRow(event.target.closest("[data-id]") ? step : 0);
  const action = {
    "/": () => { byId("search").focus(); byId("search").select(); },
    r: () => goTo("review"),
    p: focusRows,
    o: () => goTo("overview"),
    y: once(() => markByKey(event.target, true)),
    n: once(() => markByKey(event.target, false)),
    s: once(skip),
    u: once(() => undoByKey(event.target)),
    "[": () => turnPage(-1),
    "]": () => turnPage(1),
    ...(event.target.matches("#rows, [data-id], [data-id] *") && { arrowdown: move(1), arrowup: move(-1) }),
  }[event.key.toLowerCase()];
  if (action) {
    event.preventDefault();
    action();
  }
}

const firstState = JSON.parse(byId("data").textContent);
takeState(firstState);
const source = firstState.file ? fileSource(firstState) : liveSource(firstState);
startTable();
startReview();
addEventListener("keydown", takeKey);
addEventListener("scroll", placeWarning);
addEventListener("click", ({ target }) => {
  if (target.dataset?.copy) copy(target);
  if (target.dataset?.show) showList(target.dataset.show);
});
drawReview();
