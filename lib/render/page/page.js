// Keeps the page current. The daemon renders it; this asks again, and changes only the nodes that differ.
'use strict';
const INTERVAL_MS = 3000, HIDDEN_INTERVAL_MS = 15000, TIMEOUT_MS = 6000;
const one = (selector, root = document) => root.querySelector(selector);

let shown = null;            // the text of the answer that the page shows
let answeredAt = Date.now();
let clockLead = 0;           // of the node's clock over the browser's
let timer = null;            // null while a request is under way

function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames())
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  for (const {name, value} of fresh.attributes)
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
}

const keyOf = node => node.id || node.dataset?.part;

// No node is moved, so that the focus, a selection and the browser's scroll anchor stay where they are.
function patchChildren(old, fresh) {
  const wanted = new Set([...fresh.children].map(keyOf));
  const byKey = new Map([...old.children].filter(keyOf).map(child => [keyOf(child), child]));
  let next = old.firstChild;
  const dropWhile = condition => {
    while (next && condition()) {
      const dropped = next;
      next = next.nextSibling;
      dropped.remove();
    }
  };

  for (const child of [...fresh.childNodes]) {
    const named = byKey.get(keyOf(child));
    byKey.delete(keyOf(child));
    dropWhile(() => named?.isConnected ? next !== named : keyOf(next) && !wanted.has(keyOf(next)));
    if (next?.nodeName === child.nodeName && keyOf(next) === keyOf(child)) {
      patch(next, child);
      next = next.nextSibling;
    } else {
      old.insertBefore(child, next);
    }
  }
  dropWhile(() => true);
}

function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.data = fresh.data;
    return;
  }
  patchAttributes(old, fresh);
  patchChildren(old, fresh);
}

function duration(ms) {
  const seconds = Math.max(0, Math.floor(ms / 1000));
  for (const [unit, size] of [['days', 86400], ['h', 3600], ['min', 60]])
    if (seconds >= 2 * size) return `${Math.floor(seconds / size)} ${unit}`;
  return `${seconds} s`;
}

function showAge() {
  const age = duration(Date.now() - answeredAt), isOut = document.body.classList.contains('outage');
  one('#age').textContent = isOut ? `This page shows the node as it was ${age} ago.` : `Updated ${age} ago`;
}

function showStatus() {
  for (const time of document.querySelectorAll('time')) {
    const age = Date.now() + clockLead - Date.parse(time.dateTime);
    time.dataset.age = age < 120000 ? 'just now' : `${duration(age)} ago`;
  }
  const color = getComputedStyle(one('h1 .badge')).backgroundColor;
  const icon = `data:image/svg+xml,<svg xmlns="http://www.w3.org/2000/svg" viewBox="-1 -1 2 2"><circle r="1" fill="${color}"/></svg>`;
  if (one('link[rel=icon]').getAttribute('href') !== icon) one('link[rel=icon]').href = icon;
  showAge();
}

function showAnswer(text) {
  if (text !== shown) {
    const fresh = new DOMParser().parseFromString(text, 'text/html');
    if (!one('#live', fresh)) throw new Error('something else answers in its place');
    // The policy holds the digests of the script and the styles, so it differs after an upgrade.
    if (one('meta[http-equiv]', fresh).content !== one('meta[http-equiv]').content) return location.reload();
    for (const name of ['title', 'header', 'main', 'footer']) patch(one(name), one(name, fresh));
  }
  shown = text;
  answeredAt = Date.now();
  document.body.classList.remove('outage');
  one('#outage').textContent = '';
}

function showOutage(error) {
  if (document.body.classList.contains('outage')) return;
  shown = null;
  document.body.classList.add('outage');
  document.title = `no answer · ${document.title}`;
  Object.assign(one('h1 .badge'), {className: 'badge unreachable', textContent: 'no answer'});
  one('#outage').textContent = `The daemon does not answer${error.name === 'Error' ? `: ${error.message}` : ''}.`;
}

async function refresh() {
  const request = new AbortController(), deadline = setTimeout(() => request.abort(), TIMEOUT_MS);
  clearTimeout(timer);
  timer = null;
  try {
    // With no-cache the browser sends the ETag, so that an unchanged page costs the daemon a 304.
    const response = await fetch(location.origin + location.pathname, {cache: 'no-cache', signal: request.signal});
    if (!response.ok) throw new Error(`HTTP status ${response.status}`);
    showAnswer(await response.text());
    clockLead = Date.parse(response.headers.get('Date')) - Date.now() || 0;
  } catch (error) {
    showOutage(error);
  }
  clearTimeout(deadline);
  timer = setTimeout(refresh, document.hidden ? HIDDEN_INTERVAL_MS : INTERVAL_MS);
  showStatus();
}

document.addEventListener('visibilitychange', () => !document.hidden && timer !== null && refresh());
setInterval(showAge, 1000);
timer = setTimeout(refresh, INTERVAL_MS);
showStatus();
