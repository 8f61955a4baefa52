/** How the pages read and write their own traffic. Just enough for what the stand-in server sends. */

export const SECRET = window.standinBoot.secret;

export async function request(url, options) {
  const response = await fetch(url, options);
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  return response;
}

export function postJson(url, body, { headers, signal } = {}) {
  const options = { method: "POST", body: JSON.stringify(body), signal };
  return request(url, { ...options, headers: { "Content-Type": "application/json", ...headers } });
}

export async function upload(url, file, method = "POST") {
  return (await (await request(`${url}?name=${encodeURIComponent(file.name)}`, { method, body: file })).json()).id;
}

export async function* chunks(response) {
  const reader = response.body.getReader();
  for (let read = await reader.read(); !read.done; read = await reader.read()) yield read.value;
}

export async function* lines(response) {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunks(response)) {
    const complete = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = complete.pop();
    yield* complete;
  }
}

/** The JSON of one line of an event stream, or undefined. */
export const dataOf = (line) => (/^data: (?!\[DONE\])/.test(line) ? JSON.parse(line.slice(6)) : undefined);

export async function* events(response) {
  for await (const line of lines(response)) {
    const data = dataOf(line);
    if (data !== undefined) yield data;
  }
}

export function readChangedFormat(line, answer) {
  const { thread, utterance, said } = JSON.parse(line);
  answer.show(thread ? { conversation: thread, id: utterance } : { text: answer.text + said });
}

export function concat(parts) {
  const joined = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  parts.reduce((offset, part) => (joined.set(part, offset), offset + part.length), 0);
  return joined;
}

const varint = (number) => (number < 128 ? [number] : [(number & 127) | 128, ...varint(number >> 7)]);

/** Encodes `{number: text, bytes, message or a list of them}`. */
export function protobuf(fields) {
  const bytesOf = (value) =>
    typeof value === "string" ? new TextEncoder().encode(value) : value instanceof Uint8Array ? value : protobuf(value);
  const encode = (number, body) => [varint((number << 3) | 2), varint(body.length), body];
  return concat(
    Object.entries(fields).flatMap(([number, values]) => [values].flat().flatMap((v) => encode(number, bytesOf(v)))),
  );
}

/** Every value at a path of field numbers. */
export function fields(bytes, wanted, ...path) {
  const found = [];
  let position = 0;
  const read = () => (bytes[position] < 128 ? bytes[position++] : (bytes[position++] & 127) + read() * 128);
  while (position < bytes.length) {
    const tag = read();
    const number = read();
    const value = tag & 7 ? bytes.subarray(position, (position += number)) : number;
    if (tag >> 3 === wanted) found.push(...(path.length ? fields(value, ...path) : [value]));
  }
  return found;
}

export const textAt = (bytes, ...path) => new TextDecoder().decode(fields(bytes, ...path)[0]);
