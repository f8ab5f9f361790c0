// Reads the server's binary messages; ramanlive/monitor/message.py writes them.

const ARRAY_TYPES = { f4: Float32Array, f8: Float64Array };

export function decode(buffer) {
  const headerBytes = new DataView(buffer).getUint32(0, true);
  const header = new TextDecoder().decode(new Uint8Array(buffer, 4, headerBytes));
  return JSON.parse(header, (_, value) => {
    if (!value?.$array) return value;
    const [type, offset, length] = value.$array;
    return new ARRAY_TYPES[type](buffer, 4 + headerBytes + offset, length);
  });
}
