// The verdicts as they fall, and the window that opens on one of them.

const SHORT_DECIDERS = { segment: "segments", backup: "backup tree", policy: "header tree" };

function verdictsPanel(setup) {
  const list = byId("verdicts"), dialog = byId("flow");
  byId("close").onclick = () => dialog.close();
  dialog.onclose = () => dialog.open || fill(byId("explainer")); // the event can come after the next flow has opened

  async function open(path) {
    fill(byId("explainer"), explainer(await ask(path), setup.model, { playing: true }));
    dialog.showModal();
  }

  function row(flow) {
    const wrong = isWrong(flow), how = flow.collided ? "collided" : SHORT_DECIDERS[flow.by];
    return html("button", { value: flow.path, onclick: () => open(flow.path).catch(complain) },
      html("b", { class: wrong ? "wrong" : null }, flow.label == null ? "" : wrong ? "✗" : "✓"),
      html("span", {}, marked(flow.service, flow.predicted ?? "all lost"), wrong && html("span", { class: "wrong" }, ` but truly ${flow.label}`)),
      html("span", { class: "soft" }, how && (wrong ? how : `${how}, packet ${flow.at}`)));
  }

  return ({ tally, verdicts }) => {
    fill(byId("tally"), `${tally.decided.toLocaleString("en")} in this replay`,
      tally.labelled > 0 && [", ", html("b", {}, `${percent(tally.right / tally.labelled)} right`)]);
    // The list holds still for a pointer or the keyboard, or nobody could hit a row.
    const held = list.childElementCount && (list.matches(":hover") || list.querySelector(":focus-visible"));
    byId("hint").textContent = held ? "Held still. Click one to see why." : "A sample. Click one to see why.";
    if (!held && list.firstElementChild?.value !== verdicts[0]?.path) fill(list, verdicts.map(row));
  };
}
