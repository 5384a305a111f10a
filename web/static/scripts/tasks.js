// Ticks a checkbox without a reload, so that the reader keeps their place.

let ticking = Promise.resolve(); // one at a time, or an earlier answer could undo a later tick on the screen

async function tick({ id, formAction, value }) {
  let problem = UNREACHABLE;
  try {
    const response = await fetch(formAction, { method: "POST", body: new URLSearchParams({ task: value }) });
    const page = parseHtml(await response.text());
    const article = page.querySelector("article.prose");
    if (article) document.querySelector("article.prose").replaceWith(article);
    document.getElementById(id)?.focus({ preventScroll: true });
    problem = response.ok ? "" : refusalIn(page);
  } catch {}
  const form = document.getElementById("tasks");
  form.replaceChildren();
  if (!problem) return;
  form.append(Object.assign(document.createElement("p"), { className: "notice bad", role: "alert", textContent: problem }));
  form.scrollIntoView({ block: "nearest" });
}

document.getElementById("tasks")?.addEventListener("submit", (event) => {
  event.preventDefault();
  const { id, formAction, value } = event.submitter;
  ticking = ticking.then(() => tick({ id, formAction, value }));
});
