import { abortTurn, directAddress, loadHistory, settings, start, turnUrl } from "./app.js";
import { markup } from "./gemini-markup.js";
import { events, fields, postJson, protobuf, readChangedFormat, SECRET, textAt, upload } from "./wire.js";

const API = "https://geminiweb-pa.clients6.google.com/v1";
const DATA = "/_/BardChatUi/data";
const { transport } = settings;

/** A POST of `form`, or a GET. It resolves at the end of the body, or sooner if `progress` returns true. */
function xhr(url, { form, signal, progress } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open(form ? "POST" : "GET", url);
    request.onprogress = () => request.status === 200 && progress?.(request.responseText) && resolve();
    request.onload = () => {
      if (request.status !== 200) return reject(new Error(`HTTP ${request.status}`));
      request.onprogress();
      resolve(request.responseText);
    };
    request.onerror = () => reject(new Error("network"));
    request.onabort = () => reject(new DOMException("Stopped", "AbortError"));
    signal?.addEventListener("abort", () => request.abort());
    if (form) request.setRequestHeader("Content-Type", "application/x-www-form-urlencoded;charset=utf-8");
    request.send(form && new URLSearchParams(form).toString());
  });
}

/** Turns a reader of new pieces into a reader of the whole body so far. */
function eachNew(split, read) {
  let count = 0;
  return (body) => {
    const pieces = split(body).slice(count);
    count += pieces.length;
    return pieces.map(read).some(Boolean);
  };
}

const completeLines = (body) => body.split("\n").slice(0, -1);
const payloadOf = (line) => (line.startsWith('[["wrb.fr"') ? JSON.parse(JSON.parse(line)[0][2]) : null);

function showArray(response, answer) {
  if (response?.[4]) answer.show({ conversation: response[1][0], id: response[1][1], text: response[4][0][1][0] });
}

async function overChannel(prompt, answer, signal) {
  const credentials = encodeURIComponent(`Authorization:${SECRET}`);
  const session = turnUrl(`${API}/processSession?VER=8&%24httpHeaders=${credentials}`);
  const opened = await xhr(`${session}&RID=1&CVER=22`, { form: { count: 0 }, signal });
  const url = `${session}&SID=${JSON.parse(opened.split("\n")[1])[0][1][1]}`;
  const [[text, , , files], , [conversation, parent], ...options] = prompt;
  const context = { 1: conversation, 2: parent, 3: JSON.stringify([files, ...options]) };
  const bytes = protobuf({ 2: { 9: { 1: text }, 20: context } });
  const data = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  await xhr(`${url}&RID=2&AID=0`, { form: { count: 1, ofs: 0, req0___data__: data }, signal });
  const payloads = (body) => [...body.matchAll(/\["([^"]{8,})"\]\]\]/g)];
  const progress = eachNew(payloads, ([, payload]) => {
    const [response] = fields(Uint8Array.from(atob(payload), (c) => c.charCodeAt(0)), 2, 7, 1, 4, 4);
    if (!fields(response, 5).length) return false;
    answer.show({ conversation: textAt(response, 2, 1), id: textAt(response, 2, 2), text: textAt(response, 5, 2, 1) });
    return fields(response, 15).length > 0;
  });
  try {
    await xhr(`${url}&RID=rpc&AID=0&CI=0&TYPE=xmlhttp`, { signal, progress });
  } finally {
    xhr(`${url}&RID=3&TYPE=terminate`);
  }
}

async function send({ chat, text, files, kind, parent, model }, answer, signal) {
  const references = files.map((file) => file.reference);
  const prompt = [[text, 0, null, references], ["en"], [chat.id ?? "", parent ?? ""], model, kind === "regenerate"];
  if (transport === "webchannel") return overChannel(prompt, answer, signal);
  if (transport === "sse") {
    const response = await postJson(turnUrl(`${API}/conversations:streamGenerate?alt=sse`), prompt, { signal });
    for await (const data of events(response)) showArray(data, answer);
    return;
  }
  const read = (line) =>
    transport === "changed" ? readChangedFormat(line, answer) : showArray(payloadOf(line), answer);
  const form = { "f.req": JSON.stringify([null, JSON.stringify(prompt)]), at: SECRET };
  const url = turnUrl(`${DATA}/assistant.lamda.BardFrontendService/StreamGenerate?rt=c`);
  const body = await xhr(url, { form, signal, progress: eachNew(completeLines, read) });
  if (body.includes("BardErrorInfo")) throw new Error("limit reached");
}

async function history(id) {
  const form = { "f.req": JSON.stringify([[["hNvQHb", JSON.stringify([id, 10]), null, "generic"]]]), at: SECRET };
  const [turns] = completeLines(await xhr(`${DATA}/batchexecute?rpcids=hNvQHb`, { form })).map(payloadOf).find(Boolean);
  return turns.reverse().flatMap(([[, response], , [[text]], reply]) => [
    { id: `prompt-${response}`, role: "user", text },
    { id: response, role: "assistant", text: reply[0][0][1][0], streaming: !reply[9], stopped: !reply[9] },
  ]);
}

start({
  markup,
  newChatPath: "/app",
  followAddress: directAddress((id) => `/app/${id.slice(2)}`),
  outgoing: (text) => text.replace(/^(?=(?:[-*+]|\d+\.) )/gm, "\u200b"),
  conversationOf: (path) => path.match(/\/app\/(\w+)$/)?.[1].replace(/^/, "c_"),
  load: (chat) => loadHistory(chat, history),
  send,
  stop: abortTurn,
  upload: (file) => upload("https://push.clients6.google.com/upload/", file),
});
