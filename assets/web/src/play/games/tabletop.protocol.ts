// The protocol of `tabletop`, as `schema tabletop --typescript` writes it.

/** A bigint only past 2^53. */
export type Int64 = number | bigint;
export type Card = null;
export type Channel = "All" | "Team" | { Seat: SeatId };
export type Chat = { max_chars: Int64; history: Int64; presets: string[] | null };
export type CurrentMap = string;
export type Draw = null;
export type Face = number;
export type HostInput = number[];
export type Ignore = { seat: SeatId; is_ignored: boolean };
export type Line = { from: SeatId; name: string; is_ai: boolean; channel: Channel; text: string; is_history: boolean };
export type Note = string;
export type Ownership = { seat: SeatId; body: boolean };
export type Parent = number;
export type Piece = "Board" | "Die" | "Pawn" | "Ball" | "Coin" | "Crown";
export type Play = number;
export type Played = { seat: SeatId; face: Face };
export type Player = { seat: SeatId; name: string; connected: boolean; is_ai: boolean };
export type PlayerHost = { seat: SeatId; since: Int64 };
export type Pose = { position: Vec3; rotation: Quat };
export type Quat = [number, number, number, number];
export type Say = { channel: Channel; text: string };
export type SeatId = number;
export type Teleports = number;
export type Vec3 = [number, number, number];
export type WrittenPose = Pose;

export interface GameProtocol {
  components: { Ownership: Ownership; Parent: Parent; Teleports: Teleports; WrittenPose: WrittenPose; Player: Player; HostInput: HostInput; Card: Card; Face: Face; Note: Note; Piece: Piece };
  writable: { WrittenPose: WrittenPose; Note: Note };
  creatable: { Note: Note };
  resources: { PlayerHost: PlayerHost; CurrentMap: CurrentMap; Chat: Chat };
  messages: { Ignore: Ignore; Line: Line; Played: Played; Say: Say };
  sendable: { Ignore: Ignore; Say: Say };
  calls: { Draw: { request: Draw; reply: Face }; Play: { request: Play; reply: null } };
  questions: { [name: symbol]: never };
  input: never;
  pulse: never;
}
