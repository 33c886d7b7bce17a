/*! Heronry, MIT or Apache-2.0. Replays are read with these:

fzstd
MIT License

Copyright (c) 2020 Arjun Barrett

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the "Software"), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in all
copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
SOFTWARE.

@noble/hashes
The MIT License (MIT)

Copyright (c) 2022 Paul Miller (https://paulmillr.com)

Permission is hereby granted, free of charge, to any person obtaining a copy
of this software and associated documentation files (the “Software”), to deal
in the Software without restriction, including without limitation the rights
to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
copies of the Software, and to permit persons to whom the Software is
furnished to do so, subject to the following conditions:

The above copyright notice and this permission notice shall be included in
all copies or substantial portions of the Software.

THE SOFTWARE IS PROVIDED “AS IS”, WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN
THE SOFTWARE.
*/
var[D,me,Jt]=[0,1,2],dt=1,mt=({secs:i,nanos:t})=>i+t/1e9;var fe=.3,un=.15,cn=.25,pn=.1,R=(i,t,e)=>Math.min(e,Math.max(t,i)),ft=class{values=[];range=null;push(t,e){for(;(this.values[0]?.at??t)+2<t;)this.values.shift();this.values.push({at:t,value:e});let n=this.
range=[e,e];for(let s of this.values)[n[0],n[1]]=[Math.min(n[0],s.value),Math.max(n[1],s.value)]}},yt=class{constructor(t,e){this.welcome=t;this.advanced=e;this.rate=t.motion.tick_rate,this.offset=t.tick+
1.5-e*this.rate}welcome;advanced;stamp=0;roundTrip=null;rate;offset;number=0;sent=new Map;wanted=new ft;tick(t){return t*this.rate+this.offset}advance(t){if(this.wanted.range){let[s,r]=this.wanted.range,
o=Math.min(r,s+Math.max(1,un*this.rate))+.25;this.offset-o>1+fe*this.rate&&([this.offset,this.stamp]=[o,0]),this.offset=Math.max(o,this.offset-(t-this.advanced)*this.rate*.05)}this.advanced=t;let e=Math.
floor(this.tick(t)),n=this.inputNumber(e)>this.inputNumber(this.stamp);return n&&(this.stamp=e),n}get nextInput(){return(Math.ceil((this.inputNumber(this.stamp)+1)*this.rate/this.welcome.input_rate)-this.
welcome.seat-this.offset)/this.rate}send(t,e){return this.number=(this.number+1)%256,this.sent.set(this.number,{at:t,unshifted:e?this.stamp-this.offset:null}),this.number}echo(t,e,n){let s=this.sent.get(
e);s&&(this.roundTrip=((this.roundTrip??t-s.at)*7+t-s.at)/8,s.unshifted!==null&&this.wanted.push(t,n-s.unshifted))}inputNumber(t){return Math.floor((t+this.welcome.seat)*this.welcome.input_rate/this.rate)}},
gt=class{constructor(t,e){this.advanced=e;this.rate=t.motion.tick_rate,this.gap=Math.ceil(this.rate/t.send_rate),this.mostDelay=mt(t.max_interpolation)*this.rate,this.offset=t.tick-e*this.rate-Math.min(
this.gap+.1,this.mostDelay)}advanced;rate;gap;mostDelay;offset;arrivals=new ft;frame(t,e){this.arrivals.push(e,t-e*this.rate)}drawing(t,e){if(this.arrivals.range){let[[n,s],r]=[this.arrivals.range,(e-
this.advanced)*this.rate*.1],o=Math.max(n-this.gap-.1,s-this.mostDelay)-this.offset;this.offset+=Math.abs(o)>fe*this.rate?o:R(o,-r,r)}return this.advanced=e,{tick:R(e*this.rate+this.offset,0,t+this.gap+
cn*this.rate),gap:this.gap,blend:pn*this.rate}}};var hn=new Set(["unreachable","server_busy","address_busy","server_stopping","link_dropped","too_slow","store_failed","room_restoring","issuer_down","still_seated","moved"]),m=class i extends Error{constructor(e,n=null,s){
let r=e.replaceAll("_"," ");super(s??(typeof n=="string"?`${r}: ${n}`:r));this.reason=e;this.detail=n}reason;detail;name="Refusal";static from(e,n){let[s,r]=typeof e=="string"?[e]:Object.entries(e)[0]??
["malformed"];return new i(s,r,n)}static parse(e){let{refusal:n,message:s}=JSON.parse(e);return i.from(n,s)}get isPassing(){return hn.has(this.reason)}};async function dn(i,t){let e={method:"POST",body:JSON.
stringify(t),headers:{"content-type":"application/json"}},n=new AbortController,s=setTimeout(()=>n.abort(),1e4);try{let r=await fetch(i,{...t===void 0?{}:e,signal:n.signal});if(r.ok)return r;throw m.parse(
await r.text())}catch(r){throw r instanceof m?r:new m("unreachable",String(i),`cannot reach ${String(i)}; check the address, and the server's \`origins\``)}finally{clearTimeout(s)}}async function B(i,t){
return await(await dn(i,t)).json()}var T=i=>new m("malformed",i);function z(i){return i<2**32?32-Math.clz32(i):32+z(Math.floor(i/2**32))}function V(i,t,e){let n=t<31?1<<t:2**t;return i+n*Math.ceil((e-i)/n-.5)+0}var ye=new DataView(new ArrayBuffer(
4)),bt=class{constructor(t){this.data=t}data;at=0;get remaining(){return this.data.length*8-this.at}get(t){if(t>24)return this.get(24)+this.get(t-24)*2**24;if(t>this.remaining)throw T("a frame ends ea\
rly");let{data:e,at:n}=this,s=n>>>3,r=(e[s]??0)|(e[s+1]??0)<<8|(e[s+2]??0)<<16|(e[s+3]??0)<<24;return this.at+=t,r>>>(n&7)&(1<<t)-1}flag(){return this.get(1)===1}number(t){let e=0;for(;!this.flag();)if(++e+
t>53)throw T("a number is too long");return(2**e+this.get(e)-1)*(1<<t)+this.get(t)}vector(t,e){let n=this.get(5),s=[0,0,0];for(let r=t;r<e;r++){let o=this.get(n);s[r]=o>>>1^-(o&1)}return s}float(){return ye.
setUint32(0,this.get(32)),ye.getFloat32(0)}bytes(){let t=this.number(1);if(t*8>this.remaining)throw T("a value ends early");let e=new Uint8Array(t);for(let n=0;n<t;n++)e[n]=this.get(8);return e}},vt=class{data=[];length=0;put(t,e){
for(let n=t,s=e;s>0;s--,n=Math.floor(n/2)){let r=this.length>>>3;this.data[r]=(this.data[r]??0)|n%2<<(this.length++&7)}}flag(t){return this.put(Number(t),1),t}number(t,e){let n=Math.floor(t/2**e)+1,s=z(
n)-1;this.put(2**s,s+1),this.put(n,s),this.put(t,e)}bytes(t){this.number(t.length,1);for(let e of t)this.put(e,8)}finish(){return Uint8Array.from(this.data)}};var wt=251,Qt=new Uint8Array(8),Pt=new DataView(Qt.buffer),zt=i=>Number.isSafeInteger(Number(i))?Number(i):i,kt=class{constructor(t){this.data=t}data;at=0;byte(){let t=this.data[this.at++];if(t===void 0)
throw T("a value ends early");return t}take(t){if(t>this.data.length-this.at)throw T("a value ends early");return this.data.subarray(this.at,this.at+=t)}varint(){let t=this.byte();if(t<wt)return t;let e=this.
take(2<<t-wt);return e.length<=4?e.reduceRight((n,s)=>n*256+s,0):zt(e.reduceRight((n,s)=>n<<8n|BigInt(s),0n))}float(t){for(let e=0;e<t;e++)Qt[e]=this.byte();return t===4?Pt.getFloat32(0,!0):Pt.getFloat64(
0,!0)}},xt=class{data=[];put(t){for(let e of t)this.data.push(e)}varint(t){if(t<wt)return void this.data.push(Number(t));let[e,n]=[BigInt(t),0];for(;e>>BigInt(16<<n)>0n;)n++;this.data.push(wt+n);for(let s=2<<
n;s>0;s--,e>>=8n)this.data.push(Number(e&255n))}float(t,e){e===4?Pt.setFloat32(0,t,!0):Pt.setFloat64(0,t,!0),this.put(Qt.subarray(0,e))}};var mn=1e18,fn=1<<20,[ge,be]=[new TextDecoder("utf-8",{ignoreBOM:!0}),new TextEncoder];function _(i,t,e){if(!i)throw new m("bad_request",`\`${t}\` must be ${e}`)}var ke=i=>typeof i=="object"&&i!==null;
function Xt(i){let t=Number(i.varint());if(t>fn)throw T("a list is too long");return t}function yn(i,t){let[e,n]=i?[-(1n<<BigInt(t-1)),1n<<BigInt(t-1)]:[0n,1n<<BigInt(t)],s=`a whole number from ${e} t\
o ${n-1n}`;return{read(r){if(t===8)return i?r.byte()<<24>>24:r.byte();let o=r.varint();return i?typeof o=="bigint"?zt(o>>1n^-(o&1n)):o%2?-(o+1)/2:o/2:o},write(r,o,a){_(typeof r=="bigint"||Number.isSafeInteger(
r),a,s);let l=BigInt(r);_(l>=e&&l<n,a,s),t===8?o.data.push(Number(l)&255):o.varint(i?l<0n?~l*2n+1n:l*2n:l)}}}var ve=i=>({read:t=>t.float(i),write(t,e,n){if(typeof t!="number"||!(Math.abs(t)<=mn))throw new m(
"bad_number",n);e.float(t,i)}}),Zt={read:()=>null,write:()=>{}},we={read:i=>i.take(Xt(i)),write(i,t,e){_(i instanceof Uint8Array,e,"a Uint8Array"),t.varint(i.length),t.put(i)}},gn={UNIT:Zt,UNITSTRUCT:Zt,
BYTES:we,F32:ve(4),F64:ve(8),BOOL:{read:i=>i.byte()===1,write(i,t,e){_(typeof i=="boolean",e,"true or false"),t.data.push(Number(i))}},STR:{read:i=>ge.decode(i.take(Xt(i))),write(i,t,e){_(typeof i=="s\
tring",e,"a string"),we.write(be.encode(i),t,e)}},CHAR:{read:i=>ge.decode(i.take(Math.max(1,Math.clz32(~((i.data[i.at]??0)<<24))))),write(i,t,e){_(typeof i=="string"&&/^.$/su.test(i),e,"one character"),
t.put(be.encode(i))}}},bn=i=>({read:t=>t.byte()?i.read(t):null,write(t,e,n){let s=t!=null;e.data.push(Number(s)),s&&i.write(t,e,n)}}),Pe=i=>({read:t=>Array.from({length:Xt(t)},()=>i.read(t)),write(t,e,n){
_(Array.isArray(t),n,"an array"),e.varint(t.length);for(let s of t)i.write(s,e,`${n}[]`)}}),St=i=>({read:t=>i.map(e=>e.read(t)),write(t,e,n){_(Array.isArray(t)&&t.length===i.length,n,`an array of ${i.
length}`),i.forEach((s,r)=>s.write(t[r],e,`${n}[${r}]`))}}),vn=i=>({read:t=>new Map(i.read(t)),write(t,e,n){_(t instanceof Map,n,"a Map"),i.write([...t],e,n)}}),wn=i=>({read(t){let e={};for(let[n,s]of i)
e[n]=s.read(t);return e},write(t,e,n){_(ke(t),n,"an object");for(let[s,r]of i)r.write(t[s],e,`${n}.${s}`)}});function Pn(i){let t=new Map(i.map(s=>[s.index,s])),e=new Map(i.map(s=>[s.name,s])),n=`one \
of ${[...e.keys()].join(", ")}`;return{read(s){let r=t.get(Number(s.varint()));if(!r)throw T("an enum has no such variant");return r.part?{[r.name]:r.part.read(s)}:r.name},write(s,r,o){let[a,l]=ke(s)?
Object.entries(s)[0]??[]:[s],c=e.get(a);_(c!==void 0,o,n),r.varint(c.index),c.part?.write(l,r,`${o}.${c.name}`)}}}function kn({format:i,types:t}){let e=new Map,n=s=>{if(typeof s=="string")return gn[s]??
yn(s.startsWith("I"),Number(s.slice(1)));if("OPTION"in s)return bn(n(s.OPTION));if("SEQ"in s)return Pe(n(s.SEQ));if("MAP"in s)return vn(Pe(St([n(s.MAP.KEY),n(s.MAP.VALUE)])));if("TUPLE"in s)return St(
s.TUPLE.map(n));if("TUPLESTRUCT"in s)return St(s.TUPLESTRUCT.map(n));if("TUPLEARRAY"in s)return St(new Array(s.TUPLEARRAY.SIZE).fill(n(s.TUPLEARRAY.CONTENT)));if("NEWTYPE"in s)return n(s.NEWTYPE);if("\
NEWTYPESTRUCT"in s)return n(s.NEWTYPESTRUCT);if("STRUCT"in s)return wn(s.STRUCT.flatMap(l=>Object.entries(l)).map(([l,c])=>[l,n(c)]));if("ENUM"in s)return Pn(Object.entries(s.ENUM).flatMap(([l,c])=>Object.
entries(c).map(([d,u])=>({index:Number(l),name:d,part:u==="UNIT"?null:n(u)}))));let[r,o]=[e.get(s.TYPENAME),t[s.TYPENAME]];if(r)return r;if(!o)throw T(`the schema lacks ${s.TYPENAME}`);let a={...Zt};return e.
set(s.TYPENAME,a),Object.assign(a,n(o))};return n(i)}var H=class{constructor(t,e=0){this.index=e;[this.name,this.usage,this.part]=[t.name,t.usage,kn(t)]}index;name;usage;part;decode(t){let e=new kt(t),
n=this.part.read(e);if(e.at!==t.length)throw T(`\`${this.name}\` has bytes left over`);return n}encode(t,e=1/0){let n=new xt;if(this.part.write(t,n,this.name),n.data.length>e)throw new m("too_large",this.
name);return Uint8Array.from(n.data)}},j=class{all;named;constructor(t){this.all=t.map((e,n)=>new H(e,n)),this.named=new Map(this.all.map(e=>[e.name,e]))}at(t){let e=this.all[t];if(!e)throw T("a type \
is not in the schema");return e}get(t,...e){let n=this.named.get(t);if(!n)throw new m("unknown_type",t);if(e.length>0&&!e.includes(n.usage))throw new m("undeclared",`${e.join(" or ")} for ${t}`);return n}};var x={ownership:0,parent:1,teleports:2,pose:3,player:4},et=1;function xe(i){let t=e=>e&&new H(e);return{types:new j(i.types),topics:new j(i.topics.map(e=>e.schema)),replies:i.topics.map(e=>t(e.reply)),
input:t(i.input),pulse:t(i.pulse),fromRoom:new H(i.to_client),toRoom:new H(i.to_server)}}var[Sn,En,Rn,Se,Ee,Tn,An,Mn]=[.5,.5,1,4,10,2,.5,5],te=.5,y=()=>performance.now()/1e3,Rt=class{constructor(t,e,n){this.place=e;this.key=n;this.value=t??this.stored(s=>s.getItem(n))??null,this.isFound=t===
void 0&&this.value!==null}place;key;value;isFound;set(t){[this.value,this.isFound]=[t,!1],this.stored(e=>t===null?e.removeItem(this.key):e.setItem(this.key,t))}stored(t){try{return this.place&&typeof window==
"object"?t(window[this.place]):null}catch{return null}}};function Et(i){if(i.onclose=i.onerror=i.onmessage=null,i.readyState===WebSocket.CONNECTING)return void(i.onopen=()=>Et(i));i.readyState===WebSocket.
OPEN&&i.send(Uint8Array.of(Jt)),i.close()}function Cn(i){return new Promise((t,e)=>{let n=r=>e(new m("bad_request",`\`account\` gave no token: ${String(r)}`)),s=setTimeout(n,Ee*1e3,"it took too long");
Promise.resolve().then(i).then(t,n).finally(()=>clearTimeout(s))})}var Tt=class{constructor(t,e){this.options=t;this.owner=e;let{server:n=typeof location=="object"?location.origin:"",game:s,room:r,queue:o,
watch:a,keep:l="browser"}=t;if(typeof WebSocket>"u")throw new m("bad_request","there is no WebSocket here; use Node.js 22, or 20 with --experimental-websocket");if(!/^https?:\/\/./.test(n))throw new m(
"bad_request","`server` must be an address such as http://127.0.0.1:7700");this.server=new URL(n.replace(/\/*$/,"/"));let c=`heronry ${this.server.href}`;this.identity=new Rt(t.identity,{browser:"loca\
lStorage",tab:"sessionStorage",nowhere:null}[l],c),this.resume=new Rt(t.resume,l==="nowhere"?null:"sessionStorage",`${c} ${JSON.stringify([s,r,o,a,t.private])}`)}options;owner;status="joining";room=null;player=null;place=null;schema=null;bytesReceived=0;server;identity;resume;fingerprint;socket=null;askAt=0;lostAt=1/0;giveUpAt=null;patience=Ee;sentAt=0;polledAt=0;hasPlayed=!1;poll(){
this.status!=="ended"&&(y()-this.polledAt>te&&this.polledAt+te<this.lostAt&&(this.lostAt=Math.max(this.lostAt,y()+te/2)),this.polledAt=y(),y()>=this.lostAt&&this.fail(new m("link_dropped")),y()>=this.
askAt&&this.ask(),y()>=this.sentAt+An&&this.send())}send(...t){if(this.socket?.readyState!==WebSocket.OPEN)return;let e=new Uint8Array(t.reduce((n,s)=>n+s.length,0));t.reduce((n,s)=>(e.set(s,n),n+s.length),
0),this.socket.send(e),this.sentAt=y()}get isCongested(){return(this.socket?.bufferedAmount??0)>16384}welcomed(t){[this.giveUpAt,this.patience,this.hasPlayed]=[null,t+Mn,!0],this.become("playing")}leave(){
if(this.status==="ended")return;let{socket:t,status:e,resume:{value:n}}=this,s=this.askAt===1/0&&!t;this.socket=null,this.fail(new m("left")),t?Et(t):n!==null&&!s&&this.withdraw(n,e==="queued")}async withdraw(t,e){
let n=await this.post(t,e).catch(()=>null);n?.ticket&&Et(this.dial(n.ticket))}become(t,e=null){this.status=t,this.owner.statusChanged(e)}async prepare(){let{game:t,version:e}=this.options,n=await B(new URL(
`schema/${encodeURIComponent(t)}`,this.server));this.fingerprint={...n.fingerprint,wire:1,version:e??n.fingerprint.version},this.schema=xe(n)}post(t,e,n){let[{game:s,room:r,options:o,name:a,watch:l,queue:c,
party:d,link:u},p]=[this.options,this.identity.value],f={game:s,room:r,options:o,name:a,watch:l,queue:c,party:d,identity:p,resume:t,cancel:e,account:n,private:this.options.private,link:u&&n!==void 0&&
p!==null,fingerprint:this.fingerprint,websocket:!0};return B(new URL("join",this.server),f)}async ask(){this.askAt=1/0,this.giveUpAt??=y()+this.patience;try{this.schema||await this.prepare();let t=this.
resume.value===null?await Cn(this.options.account):void 0;this.status!=="ended"&&this.admit(await this.post(this.resume.value,!1,t))}catch(t){this.fail(t instanceof m?t:new m(t instanceof TypeError&&this.
status==="joining"?"bad_request":"unreachable",String(t)))}}admit({room:t,player:e,identity:n,resume:s,place:r,ticket:o}){if(this.status==="ended"){o!==null?Et(this.dial(o)):t===null&&s!==null&&this.withdraw(
s,!0);return}this.hasPlayed&&t!==this.room&&this.owner.move(),this.identity.set(n??(this.options.link?null:this.identity.value)),this.resume.set(s);let a=r!==this.place;if([this.room,this.player,this.
place]=[t,e,r],o!==null)return this.open(o);[this.askAt,this.giveUpAt]=[y()+(t===null?En:Rn),null];let l=t===null?"queued":"in_line";(a||l!==this.status)&&this.become(l)}dial(t){return new WebSocket(new URL(
`.${t}`,this.server).href.replace(/^http/,"ws"))}open(t){let e=this.socket=this.dial(t);e.binaryType="arraybuffer",this.lostAt=y()+Se,e.onclose=e.onerror=()=>this.fail(new m("link_dropped")),e.onmessage=
({data:n})=>{let s=new Uint8Array(n);this.bytesReceived+=s.length,this.lostAt=y()+(this.status==="playing"?Tn:Se);try{if(s[0]===Jt)throw m.parse(new TextDecoder().decode(s.subarray(1)));s[0]!==void 0&&
this.owner.read(s[0],s.subarray(1))}catch(r){if(!(r instanceof m))throw r;this.fail(r)}this.poll()}}fail(t){if(this.status==="ended")return;let{socket:e}=this;[this.socket,this.lostAt]=[null,1/0],e&&(e.
onclose=e.onerror=e.onmessage=null,e.close());let n=!this.hasPlayed&&t.reason!=="left",s=!t.isPassing&&(this.resume.isFound||["seat_gone","match_over","room_closed"].includes(t.reason)),r=this.resume.
value!==null&&this.options.resume===void 0&&s?this.resume:this.identity.isFound&&["bad_token","erased"].includes(t.reason)?this.identity:null;n&&r?(r.set(null),this.askAt=y()):!t.isPassing||y()>=(this.
giveUpAt??1/0)||this.status==="joining"&&t.reason==="unreachable"?(t.isPassing||this.resume.set(null),this.become("ended",t)):this.status==="playing"?(this.askAt=y(),this.become("resuming",t)):this.askAt=
y()+Sn}};var N=[0,0,0],F=(i,t,e=1)=>[i[0]+t[0]*e,i[1]+t[1]*e,i[2]+t[2]*e],q=(i,t)=>F(N,i,t);function ee([i,t,e,n],s=[0,0,0,1]){let r=Math.sqrt(i*i+t*t+e*e+n*n);return r>0?[i/r,t/r,e/r,n/r]:s}function Y(i,t){let e=[
0,0,0,Math.cos(t/2)];return e[i]=Math.sin(t/2),e}var nt=([i,t,e,n],[s,r,o,a])=>[n*s+i*a+t*o-e*r,n*r-i*o+t*a+e*s,n*o+i*r-t*s+e*a,n*a-i*s-t*r-e*o],Re=([i,t,e,n])=>[-i,-t,-e,n];function ne(i,t,e){if(t===
N)return i;let n=Math.hypot(...t);return n===0?i:nt([...q(t,Math.sin(n*e/2)/n),Math.cos(n*e/2)],i)}function st(i,t){let[e,n,s,r]=nt(t.rotation,Re(i.rotation)),o=Math.hypot(e,n,s),a=o<1e-8?N:q([e,n,s],
(r<0?-2:2)*Math.atan2(o,Math.abs(r))/o);return{position:F(t.position,i.position,-1),turn:a}}function it(i,t,e){return!t||e<=0?i:{position:F(i.position,t.position,e),rotation:ne(i.rotation,t.turn,e)}}var At=(i,t,e)=>it(
i,st(i,t),e);function Te(i,t){let[e,n,s]=nt(nt(i.rotation,[...t.position,0]),Re(i.rotation));return{position:F(i.position,[e,n,s]),rotation:nt(i.rotation,t.rotation)}}function Z(i,t){let e=t-i.tick;return{position:F(i.position,i.velocity,e),rotation:ne(i.rotation,i.spin,e)}}var se=({position:i,rotation:t},e)=>({tick:e,position:i,rotation:t,velocity:N,spin:N}),[Nn,On,
Ae]=[1,2,3],G=Math.fround,Mt=class{originAxes;axes;fine;coarse;perTick;angleBits;angleStep;originStep;constructor(t){let e=G(t.view_radius??1),n=s=>({step:s,bits:Math.min(40,1+z(Math.floor(G(G(G(e*G(1.36))/
s)+4))))});this.axes=t.space==="2d"?2:3,this.originAxes=t.view_radius===null?0:this.axes,this.fine=n(G(t.precision)),this.coarse=n(G(t.far_precision)),this.perTick=2.5/t.tick_rate,this.angleBits=Math.
min(20,Math.max(2,t.angle_bits)),this.angleStep=2*Math.PI/2**this.angleBits,this.originStep=e/8}read(t,e,n,s){let r=t.flag()?t.number(3)+1:0,o=t.get(2);if(o===Ae&&r===0)return se(this.exact(t),e);if(o===
Ae){if(!s)throw T("a turn has no track");let p=e-r+1,f=F(s.position,s.velocity,p-s.tick);return{tick:p,position:f,rotation:this.rotation(t,N),velocity:s.velocity,spin:this.spin(t)}}let{step:a,bits:l}=o===
Nn?this.coarse:this.fine,c=t.vector(0,this.axes),d=p=>V(t.get(l),l,Math.trunc(n[p]*this.originStep/a-c[p]*this.perTick*r)),u=o===On?t.vector(0,this.axes):[d(0),d(1),this.axes===3?d(2):0];return{tick:e-
r,position:q(u,a),rotation:this.rotation(t,c),velocity:q(c,a*this.perTick),spin:this.spin(t)}}rotation(t,[e,n]){if(t.flag())return Y(this.axes===2?2:1,t.get(this.angleBits)*this.angleStep);if(this.axes===
2)return ee([0,0,n,Math.sqrt(e*e+n*n)+e],[0,0,1,0]);let[s,r]=[t.get(2),this.angleBits+1],o=[0,0,0,0];for(let a=1;a<4;a++)o[(s+a)%4]=V(t.get(r),r,0)*Math.SQRT1_2/(2**this.angleBits-1);return o[s]=Math.
sqrt(Math.max(0,1-Math.hypot(...o)**2)),ee(o)}spin(t){return t.flag()?q(t.vector(this.axes===2?2:0,3),this.angleStep*this.perTick):N}exact(t){let e=[t.float(),t.float(),this.axes===3?t.float():0],n=()=>t.
flag()?t.float():0;return{position:e,rotation:this.axes===2?Y(2,t.float()):[n(),n(),n(),n()]}}};var Ct=class{constructor(t,e){this.id=t;this.view=e}id;view;values=new Map;trail=null;source="stated";slot=-1;written=null;predicted=null;value(t){let e=this.written?.get(t);return e?e.value:this.values.
get(t)?.value}get(t){let[e,n]=[this.predicted?.value(t),this.view.types.get(t)];return e===void 0?this.value(n.index):e}has(t){return this.get(t)!==void 0}get components(){return Object.fromEntries([...this.
values.keys()].map(t=>[this.view.types.at(t).name,this.value(t)]))}get localPose(){let t=this.written?.get(x.pose)?.value,e=this.view.drawing();return t??this.predicted?.pose()??(e&&this.trail?.drawn(
e))??this.newestPose}get pose(){let t=this.localPose;for(let e=this.parent,n=0;t&&e&&n<64;e=e.parent,n++){let s=e.localPose;s&&(t=Te(s,t))}return t}get newestPose(){return this.trail&&Z(this.trail.newest,
this.view.tick)}get velocity(){return q(this.trail?.newest.velocity??N,this.view.tickRate)}get parent(){return this.view.entities.get(this.value(x.parent))??null}get player(){return this.value(x.player)??
null}get owner(){return this.value(x.ownership)?.seat??this.player?.seat??null}get isBody(){return this.value(x.ownership)?.body??!1}};var J=class{constructor(t){this.newest=t;this.tracks=[t]}newest;tracks;slip=null;fadedAt=0;follow(t,e){let n=e&&t.tick-e.gap<e.tick?this.drawn(e):null,{tracks:s}=this;for(;(s.at(-1)?.tick??-1)>=t.tick;)
s.pop();for(s.push(this.newest=t);(s[1]?.tick??1/0)<=(e?.tick??t.tick);)s.shift();e&&n&&([this.slip,this.fadedAt]=[st(this.known(e),n),e.tick+e.blend])}drawn(t){return it(this.known(t),this.slip,Math.
min(1,(this.fadedAt-t.tick)/t.blend))}known({tick:t,gap:e}){let n=this.tracks.findLastIndex(a=>a.tick<=t),[s,r=null]=[this.tracks[n],this.tracks[n+1]];if(!s)return Z(r??this.newest,(r??this.newest).tick);
if(!r||r.tick-t>=e)return Z(s,t);let o=Math.max(r.tick-e,s.tick);return At(Z(s,o),r,(t-o)/(r.tick-o))}};var[Me,ie,_n]=[0,2,3],[re,Ot]=[-1,-2],Nt=class{types=new j([]);tickRate=0;tick=0;drawing=()=>null;entities=new Map;changes=[];slots=new Map;beginAgain(){this.slots.clear();for(let t of this.entities.values())
t.source==="stated"&&(t.source="stale")}dropStale(){for(let t of this.entities.values())t.source==="stale"&&this.remove(t)}clear(){for(let t of this.entities.values())this.remove(t)}add(t){let e=new Ct(
t,this);return this.entities.set(t,e),this.changes.push([e,re]),e}remove(t){!t||this.entities.get(t.id)!==t||(this.entities.delete(t.id),this.vacate(t),this.changes.push([t,Ot]))}set(t,e,n,s){let[r,o]=[
t.values.get(e),s?this.types.at(e).decode(s):void 0];r&&r.tick>n||((e===x.teleports||e===x.parent)&&r?.value!==o&&(t.trail&&=new J(t.trail.newest)),s?t.values.set(e,{tick:n,value:o}):t.values.delete(e),
n>=(t.written?.get(e)?.accepted??1/0)&&t.written?.delete(e),this.changes.push([t,e]))}apply(t,e,n,s,r){let o=t.number(2)+6;for(;t.remaining>=8;){let a=t.get(o),l=t.get(2);if(l===_n){this.remove(this.slots.
get(a));continue}let c=l===ie?this.enter(a,t.number(10)):this.slots.get(a);if(!c)throw T("a row is for an empty slot");if(l===Me||t.flag()){let d=e.read(t,n,s,c.trail?.newest);c.trail?c.trail.follow(d,
r):c.trail=new J(d)}else l===ie&&(c.trail=null);l!==Me&&this.readValues(t,c,n,l===ie)}}readValues(t,e,n,s){let r=z(this.types.all.length-1),o=s&&e.values.size>0?new Set(e.values.keys()):null;for(;t.flag();){
let a=t.get(r);o?.delete(a),t.flag()?this.set(e,a,n,t.bytes()):t.flag()?e.values.has(a)||e.values.set(a,{tick:0,value:void 0}):this.set(e,a,n,null)}o?.forEach(a=>this.set(e,a,n,null))}enter(t,e){let n=this.
slots.get(t);n?.id!==e&&this.remove(n);let s=this.entities.get(e)??this.add(e);return this.vacate(s),s.slot=t,s.source="stated",this.slots.set(t,s),s}vacate(t){this.slots.get(t.slot)===t&&this.slots.delete(
t.slot)}};var _t=class{view=new Nt;topics=null;listeners=new Map;get entities(){return[...this.view.entities.values()].filter(t=>t.id!==et)}entity(t){return this.view.entities.get(t)??null}get roster(){return this.
entities.flatMap(t=>t.player??[]).sort((t,e)=>t.seat-e.seat)}resource(t){return this.view.entities.get(et)?.get(t)}get resources(){return this.view.entities.get(et)?.components??{}}get tickRate(){return this.
view.tickRate}get viewTick(){return this.view.drawing()?.tick??this.view.tick}onEnter(t){return this.announceChanges(),this.entities.forEach(e=>t(e)),this.listen("enter",t)}onLeave(t){return this.listen(
"leave",t)}onChange(t,e){this.announceChanges();for(let n of this.entities)n.has(t)&&e(n.get(t),n);return this.listen(`change ${t}`,e)}onResource(t,e){return this.resource(t)!==void 0&&e(this.resource(
t)),this.listen(`change ${t}`,e)}onMessage(t,e){return this.topics?.get(t),this.listen(`message ${t}`,e)}listen(t,e){let n=this.listeners.get(t)??new Set;return this.listeners.set(t,n.add(e)),()=>{n.delete(
e)}}emit(t,...e){for(let n of[...this.listeners.get(t)??[]])try{n(...e)}catch(s){queueMicrotask(()=>{throw s})}}announceChanges(){let{changes:t,types:e}=this.view;if(t.length!==0){this.view.changes=[];
for(let[n,s]of t)s!==re&&s!==Ot?this.emit(`change ${e.at(s).name}`,n.value(s),n):n.id!==et&&this.emit(s===Ot?"leave":"enter",n)}}};var[Ce,oe]=[200,64],[In,Ln]=[16,1100],It=2n**64n-1n;function Ne(i,t){if(!i)return{newest:t,earlier:0n};let e=t-i.newest&65535;return e===1&&i.earlier===It?{newest:t,earlier:It}:{newest:t,earlier:e>64?
0n:(i.earlier<<1n|1n)<<BigInt(e-1)&It}}var rt=class{constructor(t){this.used=t}used;stamped=[];fresh=[];press(t,e){if(this.stamped.length+this.fresh.length===In)throw new m("pulses_waiting");this.fresh.
push({bytes:t,viewTick:e})}stamp(t){for(let{bytes:e,viewTick:n}of this.fresh.splice(0)){let s=Math.max(t,(this.stamped.at(-1)?.tick??0)+1);this.stamped.push({tick:s,lag:Math.max(0,s-n),bytes:e})}}confirm(t){
this.used+=this.stamped.splice(0,V(t,8,this.used)-this.used).length}};function Oe(i,t,e,n){let s=new vt,r=({tick:o,lag:a,bytes:l})=>{s.flag(!0),s.put(o,16),s.number(Math.min(65535,Math.round(a*64)),8),
s.bytes(l)};if(s.put(i*2,9),s.flag(t!==null),t&&(s.put(t.newest,16),s.flag(t.earlier!==It)))for(let o of[0n,32n])s.put(Number(BigInt.asUintN(32,t.earlier>>o)),32);if(e.forEach(r),s.flag(!1),s.flag(n.stamped.
length>0)){s.put(n.used,8);for(let o of n.stamped)(s.length>>3)+oe+8<Ln&&r(o);s.flag(!1)}return s.finish()}var Un=5,Fn=2<<20,Lt=class{constructor(t){this.rate=t}rate;spent=0;at=0;left(t){return this.rate.burst-Math.max(0,this.spent-(t-this.at)*this.rate.refill)}take(t){let e=this.left(t)-1;return e>=0&&([this.
spent,this.at]=[this.rate.burst-e,t]),e>=0}},ot=({request:i})=>"Transfer"in i?i.Transfer:null,Ut=class{open=new Map;last=0;sent=0;lanes=[];size=0;restart({caps:t,handled:e}){this.lanes.length===0&&(this.
lanes=t.map(({rate:n})=>({asked:new Lt(n),answered:new Lt(n),inFlight:0}))),[this.last,this.sent]=[Math.max(this.last,e),e];for(let n of this.lanes)n.inFlight=0;for(let n of this.open.values())n.lane.
inFlight+=+(n.number<=e)}spend(t,e){let n=this.lanes[t?t.index+1:0];if(!n?.asked.take(e))throw t?new m("message_rate",t.name):new m("request_rate");return n}push(t,e,n){let s=64+("Send"in e?e.Send.bytes.
length:"Call"in e?e.Call.bytes.length:0);if(this.size+s>Fn)throw new m("too_slow");this.size+=s;let[r,o]=[++this.last,"Call"in e?n+Un:1/0];return new Promise((a,l)=>this.open.set(r,{number:r,request:e,
lane:t,size:s,deadline:o,resolve:a,reject:l}))}*take(t,e){for(let n=this.sent+1;n<=this.last;n++){let s=this.open.get(n);if(s){if(s.lane.answered.left(t)<s.lane.inFlight+1||e(s))return;this.sent=n,s.lane.
inFlight++,yield s}}}finish(t,e,n){let s=this.open.get(t);if(s)return this.open.delete(t),this.size-=s.size,t<=this.sent&&(s.lane.inFlight--,s.lane.answered.take(n)),"Ok"in e?s.resolve(e.Ok):s.reject(
"Err"in e?m.from(e.Err):e),s}fail(t,e,n=()=>!0){for(let s of this.open.values())n(s)&&this.finish(s.number,typeof t=="string"?new m(t):t,e)}};var Wn=16,[Dn,Bn]=[512,4],Ft=class{constructor(t,e,n,s){this.welcome=t;this.view=e;this.pulses=n;this.knownAt=s;this.clock=new yt(t,s),this.viewClock=new gt(t,s),this.codec=new Mt(t.motion),this.knownTick=
e.tick=t.tick,e.tickRate=t.motion.tick_rate,e.beginAgain()}welcome;view;pulses;knownAt;clock;inputs=[];knownTick;isSettled=!1;excerpt=[];viewClock;codec;ack=null;unacked=0;drawing(t){return this.welcome.
is_event_mode?null:this.viewClock.drawing(this.view.tick,t)}hearOf(t,e){t>this.knownTick&&([this.knownTick,this.knownAt]=[t,e])}leastTick(t){return this.knownTick+(this.welcome.is_event_mode?Math.floor(
(t-this.knownAt)*this.view.tickRate):0)}readFrame(t,e){let n=new bt(e);this.ack=Ne(this.ack,n.get(17)>>1),this.unacked++;let s=V(n.get(16),16,this.leastTick(t));s>this.view.tick&&this.viewClock.frame(
this.view.tick=s,t),this.hearOf(s,t),n.flag()&&this.clock.echo(t,n.get(8),s-n.number(0)),n.number(1);let r=n.flag();n.flag()&&this.pulses.confirm(n.get(8));let o=this.codec.originAxes>0?n.vector(0,this.
codec.originAxes):N;return this.view.apply(n,this.codec,s,o,this.drawing(t)),r}packet(t,e,n){let{is_event_mode:s}=this.welcome;if(!e&&this.unacked<Wn||s&&this.unacked===0)return null;let[r,o,{inputs:a}]=[
e&&!s,this.clock.stamp,this];if(r&&this.pulses.stamp(o),r&&n){for(;(a.at(-1)?.tick??-1)>=o;)a.pop();a.push({tick:o,lag:Math.max(0,o-(this.drawing(t)?.tick??o)),bytes:n})>Dn&&a.shift()}return this.unacked=
0,Oe(this.clock.send(t,r),this.ack,a.slice(-Bn),this.pulses)}};var[qn,_e,Kn,$n]=[256,65536,32,16384],Ie=32,Le=i=>[...i.values()].reduce((t,{bytes:e})=>t+e.length+Ie,Ie),Wt=class{constructor(t,e,n){this.view=t;this.requests=e;this.onRefused=n}view;requests;onRefused;queue=[];merging=new Map;inFlight=[];accepted=[];bucket={
tokens:0,tick:0};get isIdle(){return this.queue.length+this.inFlight.length===0}add(t,e,n,s){let r=e==="Change"?this.merging.get(t):void 0,o=new Map([...r?.values??[],...n]);if(Le(o)>_e)throw new m("t\
oo_large","one entity's write");if(!r&&this.queue.length>=$n)throw new m("write_rate");let a=Object.assign(r??{entity:t,act:e,after:this.requests.last},{values:o,seen:s});r||this.queue.push(a),e==="Ch\
ange"?this.merging.set(t,a):this.seal(t);for(let[l,c]of n)(t.written??=new Map).set(l,c),this.view.changes.push([t,l])}seal(t){this.merging.delete(t)}granted(t,e){for(let n of this.queue)n.entity.id===
t&&(n.seen=e)}holdsBack(t){let e=ot(t)?.[0],n=r=>r.after<t.number&&(typeof r.act=="object"||r.entity.id===e),s=this.queue.length>0?this.changingHands():null;return this.inFlight.some(r=>r.some(n))||this.
queue.some(r=>n(r)||r.after<t.number&&!s?.(r))}changingHands(){let t=new Map;for(let e of[...this.requests.open.values()].reverse())t.set(ot(e)?.[0],e.number);return e=>(t.get(e.entity.id)??1/0)<=e.after}take({
writes:t},e){if(this.queue.length===0||this.inFlight.length===Kn)return null;let n=Math.min(t.burst,this.bucket.tokens+Math.max(0,e-this.bucket.tick)*t.refill),s=Math.min(qn,Math.floor(n)-this.inFlight.
reduce((l,c)=>l+c.length,0)),[r,o]=[[],this.changingHands()],a=0;return this.queue=this.queue.filter(l=>r.length>=s||o(l)||(a+=Le(l.values))>_e?!0:(this.merging.get(l.entity)===l&&this.seal(l.entity),
!r.push(l))),r.length===0?null:(this.inFlight.push(r),r.map(({entity:l,act:c,seen:d,values:u})=>({id:l.id,seen:d,act:c,values:[...u].sort(([p],[f])=>p-f).map(([p,{bytes:f}])=>[p,f])})))}answer({tick:t,
tokens:e,judged:n,refused:s}){let[r,o]=[this.inFlight.shift()??[],new Map(s)];this.bucket={tokens:e,tick:t},this.sendAgain(r.splice(n)),r.forEach((a,l)=>{let c=o.get(l);if(c!==void 0)return this.refuse(
a,m.from(c));a.act==="Despawn"&&this.withdraw(a.entity);for(let d of a.values.values())d.accepted=t;this.unshow(a,d=>(a.entity.values.get(d)?.tick??0)>=t),this.accepted.push({tick:t,write:a})})}caughtUp(t){
let e=this.accepted.findIndex(n=>n.tick>t);for(let{write:n}of this.accepted.splice(0,e<0?1/0:e))this.unshow(n),this.withdraw(n.entity)}restart({write_tokens:t,tick:e}){this.bucket={tokens:t,tick:e},this.
sendAgain(this.inFlight.splice(0).flat())}abandon(t){let e=[...this.inFlight.flat(),...this.queue];[this.inFlight,this.queue,this.accepted]=[[],[],[]],this.merging.clear();for(let n of e)this.refuse(n,
t)}sendAgain(t){for(let{entity:e,values:n}of t.filter(s=>s.act==="Change"))for(let[s,r]of n)e.written?.get(s)!==r&&n.delete(s);this.queue.unshift(...t.filter(e=>e.act!=="Change"||e.values.size>0))}refuse(t,e){
this.unshow(t),typeof t.act=="object"&&this.withdraw(t.entity),(t.act!=="Despawn"||e.reason!=="gone")&&this.onRefused(t.entity,e)}unshow({entity:t,values:e},n=()=>!0){for(let[s,r]of e)t.written?.get(s)===
r&&n(s)&&t.written.delete(s)&&this.view.changes.push([t,s])}withdraw(t){t.source==="foreseen"&&this.view.remove(t)}};var[Vn,Hn]=[1,65536],Dt=class{constructor(t,e,n,s){this.schema=e;this.view=n;this.owner=s;this.writes=new Wt(n,this.requests,(r,o)=>s.emit("writeRefused",r,o)),this.had=t.kept_before,this.session=this.
begin(t,new rt(t.pulses))}schema;view;owner;session;requests=new Ut;writes;nextId=0;had;carried=0;owed=null;resume(t){let e=t.epoch!==this.session.welcome.epoch;e&&(this.writes.abandon(new m("room_res\
tored")),this.view.clear()),this.session=this.begin(t,e?new rt(t.pulses):this.session.pulses)}begin(t,e){if([this.nextId,this.carried]=[Math.max(this.nextId,t.next_id),t.kept_before],this.writes.restart(
t),this.requests.restart(t),this.had<this.carried){this.had=this.carried;for(let n of this.requests.open.keys())n<=t.handled&&this.requests.finish(n,{Ok:new Uint8Array},y());this.owner.emit("notice",new m(
"messages_lost"))}return new Ft(t,this.view,e,y())}tell(t){this.owner.send([me],this.schema.toRoom.encode(t))}read(t,e){let{session:n,view:s,writes:r,owner:o,schema:{topics:a}}=this;if(e!==null&&("Ans\
wer"in t||"Message"in t)){if((this.owed??={since:y(),bytes:0}).bytes+=e+64,++this.carried<=this.had)return;this.had=this.carried}if("Settled"in t)n.isSettled||s.dropStale(),n.isSettled=!0,r.caughtUp(t.
Settled);else if("Large"in t){let{id:l,kind:c,tick:d,bytes:u}=t.Large,p=s.entities.get(l);p?.values.has(c)&&s.set(p,c,d,u),this.tell("LargeReceived")}else if("Written"in t)n.hearOf(t.Written.tick,y()),
r.answer(t.Written);else if("Answer"in t){let{number:l,tick:c,result:d}=t.Answer;n.hearOf(c,y());let u=this.requests.finish(l,d,y()),p=u&&ot(u);p?.[1]==="Claim"&&"Ok"in d&&r.granted(p[0],c)}else if("M\
essage"in t){let l=a.at(t.Message.topic);o.emit(`message ${l.name}`,l.decode(t.Message.bytes),t.Message.from)}else if("Call"in t){let l=a.at(t.Call.topic);o.answer(t.Call.number,l.name,l.decode(t.Call.
bytes))}else"Asked"in t?o.answer(t.Asked.number,null,s.entities.get(t.Asked.id)??null,t.Asked.by):"Excerpt"in t?(n.excerpt.push(t.Excerpt.bytes),t.Excerpt.is_last&&o.emit("excerpt",Uint8Array.from(n.excerpt.
splice(0).flatMap(l=>[...l])))):"Notice"in t?o.emit("notice",m.from(t.Notice)):"Announcement"in t&&o.emit("announcement",t.Announcement)}flush(t){let{requests:e,writes:n,session:s}=this;for(;;){for(let{
number:o,request:a}of e.take(y(),l=>n.holdsBack(l)))this.tell({Request:[o,a]});let r=t&&n.take(s.welcome,s.leastTick(y()));if(!r)break;this.tell({Write:r})}}poll(t,e){let n=y();t&&this.requests.fail("\
timeout",n,r=>r.deadline<=n),this.flush(t),this.owed&&(n>=this.owed.since+Vn||this.owed.bytes>=Hn)&&(this.owed=null,this.tell({Received:this.carried}));let s=this.session.packet(n,t,e);s&&this.owner.send(
[D],s)}};var Bt=class extends _t{ready;ending=null;link;stay=null;input=null;prediction=null;handlers=new Map;early=[];settle=null;timer;own={body:0,player:0};constructor(t){super(),this.link=new Tt(t,{read:(e,n)=>this.
read(e,n),move:()=>this.move(),statusChanged:e=>this.statusChanged(e)}),this.ready=new Promise((e,n)=>this.settle=s=>s?n(s):e()),this.ready.catch(()=>{}),this.view.drawing=()=>this.stay?.session.drawing(
y())??null,this.poll()}get status(){return this.link.status}get room(){return this.link.room}get place(){return this.link.place}get seat(){return this.stay?.session.welcome.seat??null}get playerId(){return this.
link.player}get identity(){return this.link.identity.value}get resumeToken(){return this.link.resume.value}get space(){return this.stay?.session.welcome.motion.space??null}get roundTripMs(){let t=this.
stay?.session.clock.roundTrip??null;return t===null?null:t*1e3}get bytesReceived(){return this.link.bytesReceived}get body(){let t=this.entity(this.own.body);return t?.isBody&&t.owner===this.seat?t:null}get player(){
return this.entity(this.own.player)}on(t,e){return this.listen(t,e)}answer(t,e){this.handlers.set(t,e)}consent(t){this.handlers.set(null,t)}leave(){this.status==="playing"&&this.stay?.flush(!0),this.link.
leave()}get schema(){if(!this.link.schema)throw this.ending??new m("link_dropped","await `ready` first");return this.link.schema}poll(){this.link.poll();let t=this.status==="playing"&&!this.link.isCongested?
this.stay:null,e=t?.session.clock.advance(y())??!1;e&&!this.early&&this.emit("tick"),t?.poll(e,this.input),clearTimeout(this.timer);let n=t?t.session.clock.nextInput-y():.05;this.status!=="ended"&&(this.
timer=setTimeout(()=>this.poll(),Math.ceil(R(n,0,.25)*1e3))),t&&this.prediction?.advance(t.session),this.announceChanges()}read(t,e){let n=!1;if(t===D&&e[0]!==dt)n=this.status==="playing"&&(this.stay?.
session.readFrame(y(),e)??!1);else{let s=this.schema.fromRoom.decode(t===D?e.subarray(1):e);"Welcome"in s?this.welcome(s.Welcome):this.status==="playing"&&this.stay?.read(s,t===D?null:e.length)}for(let[
s,r]of this.view.changes)r===x.ownership&&s.isBody&&s.owner===this.seat?this.own.body=s.id:r===x.player&&s.player?.seat===this.seat&&(this.own.player=s.id);n&&this.stay&&this.prediction?.reconcile(this.
stay.session,this.body,this.view.tick),this.stay?.session.isSettled&&this.becomeReady(null),this.poll()}becomeReady(t){this.settle&&(this.settle(t),this.settle=null,setTimeout(()=>{let{early:e}=this;this.
early=null,e?.forEach(n=>n())}))}whenReady(t){this.early?this.early.push(t):t()}welcome(t){[this.view.types,this.topics]=[this.schema.types,this.schema.topics],this.prediction?.stop(),this.stay?.resume(
t),this.stay??=new Dt(t,this.schema,this.view,{send:(...e)=>this.link.send(...e),emit:(e,...n)=>this.whenReady(()=>this.emit(e,...n)),answer:(e,n,...s)=>this.whenReady(()=>{this.reply(e,n,s)})}),this.
link.welcomed(mt(t.seat_hold))}async reply(t,e,n){let[s,r]=[this.stay?.session,this.handlers.get(e)],o={Err:"the client does not answer that"};try{let a=await r?.(...n),l=e===null?null:this.schema.topics.
get(e).index,c=l===null?a&&new Uint8Array:r&&this.schema.replies[l]?.encode(a,s?.welcome.caps[l+1]?.bytes);c instanceof Uint8Array&&(o={Ok:c})}catch(a){o={Err:(a instanceof Error?a.message:String(a)).
slice(0,200)}}this.stay?.session===s&&this.stay?.tell({Reply:[t,o]})}abandon(t){this.stay?.requests.fail(t,y()),t.reason!=="left"&&this.stay?.writes.abandon(t),this.prediction?.stop()}move(){this.abandon(
new m("moved")),this.stay=null,this.view.clear(),this.announceChanges(),this.emit("moved")}statusChanged(t){t&&this.status==="ended"?(clearTimeout(this.timer),this.abandon(this.ending=t),this.becomeReady(
t)):t&&this.stay?.requests.fail(t,y(),({request:e})=>!("Send"in e)),this.emit("status",this.status,t)}};var[jn,Yn,Gn]=[.25,2,.1],Jn=2,qt=class{constructor(t,e,n,s){this.step=t;this.names=e;this.schema=n;this.now=s}step;names;schema;now;body=null;state=null;before=null;base=0;teleports;run={tick:0,pulses:0};slip=null;slippedAt=0;reconcile(t,e,n){
let[s,r]=[this.state,e?.value(x.teleports)],o=e!==this.body||r!==this.teleports;this.stop();let a=e?.newestPose,l=this.names.map(d=>[d,e?.get(d)]);if(!e||!a||l.some(([,d])=>d===void 0))return;[this.body,
this.teleports,this.base,this.before]=[e,r,n,a],this.state={tick:n,pose:a,components:Object.fromEntries(l),pulses:t.pulses.used},this.catchUp(t,s?.tick??n);let c=s&&!o?st(this.state.pose,this.smoothed(
s.pose)):null;[this.slip,this.slippedAt]=[c&&Math.hypot(...c.position)<Jn?c:null,this.now()],e.predicted={pose:()=>this.pose(t)??a,value:d=>this.state?.components[d]}}stop(){this.body&&(this.body.predicted=
null),this.body=this.state=null}catchUp({inputs:t,pulses:e,welcome:n},s){let r=n.motion.tick_rate;for(;this.state&&this.state.tick<Math.min(s,this.base+Yn*r);){let{state:o,run:a}=this,l=o.tick+1,c=t.findLast(
v=>v.tick<=l),d=e.stamped[o.pulses-e.used],u=d&&d.tick<=l?d:null,p=o.pulses+ +(u!==null),f={pose:{position:[...o.pose.position],rotation:[...o.pose.rotation]},components:this.names.length>0?structuredClone(
o.components):{},input:c&&l-c.tick<=jn*r?this.schema.input?.decode(c.bytes):null,pulse:u&&this.schema.pulse?.decode(u.bytes),seconds:1/r,tick:l,isRepeat:u?p<=a.pulses:l<=a.tick};[a.tick,a.pulses]=[Math.
max(a.tick,l),Math.max(a.pulses,p)],this.step(f),[this.before,this.state]=[o.pose,{tick:l,pose:f.pose,components:f.components,pulses:p}]}}advance(t){let e=this.now();this.catchUp(t,Math.floor(t.clock.
tick(Math.min(e,t.clock.nextInput-1e-6))))}pose(t){return this.advance(t),!this.state||!this.before?null:this.smoothed(At(this.before,this.state.pose,R(t.clock.tick(this.now())-this.state.tick,0,1)))}smoothed(t){
return it(t,this.slip,1-(this.now()-this.slippedAt)/Gn)}};var[Qn,zn]=[61440,1100],Zn=3;var at=class extends Bt{setInput(t){this.input=this.forInputs(this.schema.input,"input").encode(t,Ce)}pulse(t){this.seated.session.pulses.press(this.forInputs(this.schema.pulse,"pulse").encode(t,oe),this.
viewTick)}predict(t,e=[]){e.forEach(n=>this.schema.types.get(n)),this.prediction?.stop(),this.prediction=new qt(t,e,this.schema,y)}write(t,e,n){this.change(t,"Change",[this.written(this.schema.types.get(
e,"writable","creatable"),n)])}writePose(t,e){this.change(t,"Change",[this.written(this.schema.types.at(x.pose),e)])}spawn(t,e,{pose:n,shared:s=!1}={}){let[r,o]=[this.seated,this.schema.types.get(t,"c\
reatable")],a=[this.written(o,e),...n?[this.written(this.schema.types.at(x.pose),n)]:[]],l=this.view.add(r.nextId++);l.source="foreseen",l.trail=n?new J(se(n,0)):null,s||l.values.set(x.ownership,{tick:0,
value:{seat:this.seat,body:!1}});try{r.writes.add(l,{Spawn:{kind:o.index,is_shared:s}},a,r.session.knownTick)}catch(c){throw this.view.remove(l),c}return l}despawn(t){this.change(t,"Despawn",[])}claim(t){
return this.transfer(t,"Claim")}release(t){return this.transfer(t,"Release")}give(t,e){return this.transfer(t,{Give:e})}async call(t,e){let[n,s]=[this.playing,this.schema.topics.get(t,"call_to_room")],
r=s.encode(e,n.session.welcome.caps[s.index+1]?.bytes);return this.schema.replies[s.index]?.decode(await this.request(n,s,{Call:{topic:s.index,view_tick:this.viewTick,bytes:r}}))}send(t,e,n="Server"){
let r=(async()=>{let{codec:o,request:a}=this.sending(t,e,n,1/0);await this.request(this.seated,o,a)})().catch(o=>{throw o instanceof m&&o.reason==="left"&&r.catch(()=>{}),o});return r}sendUnreliable(t,e,n="\
Server"){let{codec:s,request:r}=this.sending(t,e,n,zn),o=this.schema.toRoom.encode({Request:[0,r]}).subarray(Zn);this.playing.requests.spend(s,y()),this.link.isCongested||this.link.send([D,dt],o)}say(t,e="\
All"){return this.send("Say",{channel:e,text:t})}get isCaughtUp(){return!this.stay||this.stay.writes.isIdle&&this.stay.requests.open.size===0}get seated(){if(this.ending??!this.stay)throw this.ending??
new m("link_dropped");return this.stay}get playing(){if(!this.ending&&this.status!=="playing")throw new m("link_dropped");return this.seated}forInputs(t,e){if(this.stay?.session.welcome.is_event_mode)
throw new m("no_inputs");if(!t)throw new m("undeclared",e);return t}written(t,e){let n=t.encode(e,Qn);return[t.index,{bytes:n,value:t.decode(n),accepted:1/0}]}change({id:t},e,n){let[{writes:s,session:r},
o]=[this.seated,this.view.entities.get(t)];if(!o)throw new m("gone");s.add(o,e,n,r.knownTick)}async transfer(t,e){let n=this.playing;n.writes.seal(t),await this.request(n,null,{Transfer:[t.id,e]})}sending(t,e,n,s){
let r=this.schema.topics.get(t,"message_between_clients",...n==="Server"?["message_to_room"]:[]),o=r.encode(e,Math.min(s,this.seated.session.welcome.caps[r.index+1]?.bytes??0));return{codec:r,request:{
Send:{topic:r.index,to:n,bytes:o}}}}request(t,e,n){this.schema.toRoom.encode({Request:[0,n]});let s=t.requests.push(t.requests.spend(e,y()),n,y());return this.status==="playing"&&t.flush(!1),s}};var Ue=i=>i.flatMap(t=>Array.isArray(t)?Ue(t):t instanceof Node?t:t||t===0?String(t):[]);function h(i,t=null,...e){let[n="div",...s]=i.split("."),r=document.createElement(n);s.length>0&&(r.className=s.
join(" "));for(let[o,a]of Object.entries(t??{}))typeof a=="function"?Object.assign(r,{[o]:a}):a!==!1&&a!==void 0&&r.setAttribute(o,a===!0?"":String(a));return r.append(...Ue(e)),r}function Q(i,...t){let e=(n,s)=>{
for(s.forEach((r,o)=>{let a=n.childNodes[o];if(!a)n.append(r);else if(a.nodeName!==r.nodeName)a.replaceWith(r);else if(a instanceof HTMLElement&&r instanceof HTMLElement){for(let{name:l}of[...a.attributes])
r.hasAttribute(l)||a.removeAttribute(l);for(let{name:l,value:c}of r.attributes)a.getAttribute(l)!==c&&a.setAttribute(l,c);a.onclick=r.onclick,e(a,[...r.childNodes])}else a.nodeValue!==r.nodeValue&&(a.
nodeValue=r.nodeValue)});n.childNodes.length>s.length;)n.lastChild?.remove()};e(i,[...h("div",null,t).childNodes])}var C=(i,t,e="")=>h(`button${e}`,{type:"button",onclick:t},i);function lt(i,t,...e){let n=s=>{
s.preventDefault();let r=s.currentTarget;t(Object.fromEntries(new FormData(r)),r)};return h(`form${i}`,{onsubmit:n,autocomplete:"off"},e)}var Kt=i=>h("a.brand",{href:i},h("img",{src:"/icon.svg",alt:""}),
h("span",null,"Heronry"));function M(i){let t=h("p",{class:i instanceof Error?"bad":"note"},i instanceof Error?i.message:String(i)),e=document.querySelector(".toasts")??document.body.appendChild(h("di\
v.toasts",{role:"status"}));e.replaceChildren(...[...e.children].filter(n=>n.textContent!==t.textContent).slice(-2),t),setTimeout(()=>t.remove(),i instanceof Error?4e3:8e3)}function ut(i,t,e={},n=""){
return new Promise(s=>{let r=c=>{l.remove(),s(c)},o=Object.entries(e).map(([c,[d,u]])=>h("label",null,d,h("input",{name:c,value:u,required:!0}))),a=h("div.row.end",null,C("Cancel",()=>r(null)),h("butt\
on.primary",null,t)),l=h("dialog",{onclose:()=>r(null)},lt(".stack",r,h("h2",null,i),n&&h("p.dim",null,n),o,a));document.body.appendChild(l).showModal()})}var Fe=i=>i<1e3?`${Math.round(i)} B`:i<1e6?`${(i/
1e3).toFixed(1)} kB`:`${(i/1e6).toFixed(1)} MB`,We=i=>`${Math.floor(i/60)}:${String(Math.floor(i%60)).padStart(2,"0")}`;var b={text:"#e9eef2",dim:"#8fa1ad",grid:"#17232b",floor:"#14222a",wall:"#3a4f5c",accent:"#5ad1c0",gold:"#f2c14e",bad:"#ff7a70"},I=i=>`hsl(${(i*137.5+20)%360} 62% 64%)`,ae=(i,[t,e,n])=>[t,i==="2d"?e:-n];
function Vt(i,{position:t,rotation:[,e,n,s]}){return{at:ae(i,t),angle:i==="2d"?2*Math.atan2(n,s):2*Math.atan2(e,s)+Math.PI/2}}var L=(i,t)=>Math.hypot(i[0]-t[0],i[1]-t[1]);function De(i,t,e){let n=({at:s})=>L(
s,i);return e.filter(s=>n(s)<t).sort((s,r)=>n(s)-n(r))[0]}var $t=class{constructor(t){this.canvas=t;this.pen=t.getContext("2d")}canvas;scale=1;centre=[0,0];pen;animate(t){let e=performance.now(),n=s=>{
this.canvas.isConnected&&(requestAnimationFrame(n),t(Math.max(0,s-e)/1e3),e=s)};requestAnimationFrame(n)}begin(t,e,n=e){let{canvas:s,canvas:{clientWidth:r,clientHeight:o}}=this;[s.width,s.height]=[r*devicePixelRatio,
o*devicePixelRatio],this.pen.scale(devicePixelRatio,devicePixelRatio),[this.centre,this.scale]=[t,Math.min(r/e,o/n)||1];let[[a,l],[c,d],u]=[this.toRoom([0,0]),this.toRoom([r,o]),4**Math.ceil(Math.log2(
28/this.scale)/2)];for(let p=Math.ceil(a/u);p*u<c;p++)this.line([p*u,l],[p*u,d],b.grid);for(let p=Math.ceil(d/u);p*u<l;p++)this.line([a,p*u],[c,p*u],b.grid)}toRoom([t,e]){return[this.centre[0]+(t-this.
canvas.clientWidth/2)/this.scale,this.centre[1]-(e-this.canvas.clientHeight/2)/this.scale]}toScreen([t,e]){let[n,s]=[this.canvas.width/devicePixelRatio,this.canvas.height/devicePixelRatio];return[n/2+
(t-this.centre[0])*this.scale,s/2-(e-this.centre[1])*this.scale]}paint(t,e,n){let{pen:s}=this;s.beginPath(),n(s),s.fillStyle=s.strokeStyle=t,s.lineWidth=e??1,e?s.stroke():s.fill()}line(t,e,n,s=1){this.
paint(n,s,r=>[t,e].forEach(o=>r.lineTo(...this.toScreen(o))))}disc(t,e,n,s){this.paint(n,s,r=>r.arc(...this.toScreen(t),Math.max(1.5,e*this.scale),0,2*Math.PI))}polygon({at:[t,e],angle:n},s,r){let[o,a]=[
Math.cos(n),Math.sin(n)];this.paint(r,void 0,l=>s.forEach(([c,d])=>l.lineTo(...this.toScreen([t+c*o-d*a,e+c*a+d*o]))))}box(t,e,n,s){let[r,o]=[e/2,n/2];this.polygon(t,[[r,o],[-r,o],[-r,-o],[r,-o]],s)}arrow(t,e,n){
this.polygon(t,[[e,0],[-.8*e,.7*e],[-.4*e,0],[-.8*e,-.7*e]],n)}label(t,[e,n],s=0,r=b.text,o=12){Object.assign(this.pen,{font:`500 ${o}px system-ui, sans-serif`,textAlign:"center",textBaseline:s?"botto\
m":"middle",fillStyle:r}),this.pen.fillText(t,...this.toScreen([e,n+s]),220)}};function ct(i,t,e,n=1/0){let{box:s=[0,0,0],ball:r,cylinder:o,capsule:a}=t,[l,c]=i==="2d"?s:[s[2],s[0]];return{...e,length:l,width:c,radius:r??(o??a)?.radius??0,isFloor:i==="3d"&&n+s[1]/2<=.01}}async function Be(i){
let t=await B(`/schema/${encodeURIComponent(i)}/maps`),e=new Map(Object.entries(t));return(n,s)=>(e.get(s)?.solid??[]).map(({shape:r,at:o,turn:a})=>{let l=n==="2d"?a[2]:a[1]+90;return ct(n,r,{at:ae(n,
o),angle:l*Math.PI/180},o[1])})}function X(i,t,e=t.isFloor?b.floor:b.wall){t.radius>0?i.disc(t.at,t.radius,e):i.box(t,t.length,t.width,e)}var qe={KeyW:[0,1],ArrowUp:[0,1],KeyS:[0,-1],ArrowDown:[0,-1],KeyA:[-1,0],ArrowLeft:[-1,0],KeyD:[1,0],ArrowRight:[1,0]},Ke=12,$e=i=>i.reduce((t,e)=>[t[0]+e[0],t[1]+e[1]],[0,0]),Ht=class{constructor(t){
this.painter=t;let{canvas:e}=t;window.onkeydown=n=>{n.target instanceof HTMLInputElement||n.ctrlKey||n.metaKey||document.querySelector("dialog")||((n.code in qe||n.code==="Space"&&n.target===document.
body)&&n.preventDefault(),this.held.add(n.code),n.repeat||this.onKey(n.code))},window.onkeyup=n=>this.held.delete(n.code),window.onblur=()=>this.held.clear(),e.oncontextmenu=n=>n.preventDefault(),e.onpointerdown=
e.onpointermove=e.onpointerup=e.onpointercancel=n=>this.follow(n)}painter;pointer=null;onTap=()=>{};onKey=()=>{};walkButton=1;buttons=0;held=new Set;fingers=new Map;get keyed(){return $e([...this.held].
map(t=>qe[t]??[0,0]))}stick(t){let e=[this.keyed];for(let{from:a,to:l}of this.fingers.values())L(a,l)>Ke&&e.push([l[0]-a[0],a[1]-l[1]]);let n=this.pointer&&this.buttons&this.walkButton?this.painter.toRoom(
this.pointer):null;n&&t&&L(n,t)>.4&&e.push([n[0]-t[0],n[1]-t[1]]);let[s,r]=$e(e),o=Math.hypot(s,r)||1;return[Math.round(127*s/o),Math.round(127*r/o)]}follow({type:t,pointerId:e,pointerType:n,offsetX:s,
offsetY:r,buttons:o}){let[a,l]=[[s,r],this.fingers.get(e)];t==="pointerdown"&&this.painter.canvas.setPointerCapture(e);let c=!1;n==="mouse"?[c,this.buttons,this.pointer]=[(o&~this.buttons&1)===1,o,a]:
t==="pointerdown"?this.fingers.set(e,{from:a,to:a}):l&&t==="pointermove"?l.to=a:l&&this.fingers.delete(e)&&(c=t==="pointerup"&&L(l.from,a)<=Ke),c&&this.onTap(this.painter.toRoom(this.pointer=a))}};function S(i,t){let e=t?.pose;return e?Vt(i.space??"2d",e):null}var O=i=>new Map(i.roster.map(({seat:t,name:e,is_ai:n})=>[t,n?`${e} (AI)`:e]));var[Xn,le,Ve,ue]=[5,.4,60,.9],He=["Rifle","Shotgun","Launcher"];function Ye({at:i,angle:t,length:e,width:n},[s,r]){let[o,a,l,c]=[Math.cos(t),Math.sin(t),s-i[0],r-i[1]],[d,u]=[R(l*o+c*a,-e/2,e/2),R(c*o-
l*a,-n/2,n/2)];return[i[0]+d*o-u*a,i[1]+d*a+u*o]}var je=(i,t)=>L(Ye(i,t),t)-i.radius,jt=(i,t,e)=>{let n=e/(L(i,t)||1);return[i[0]+(t[0]-i[0])*n,i[1]+(t[1]-i[1])*n]};function Ge({client:i,painter:t,controls:e,
maps:n}){let s="Rifle",r=[],o={from:[0,0],to:[0,0],at:-1/0},a=-1/0,l=([u,p])=>[u,ue,-p],c=()=>i.entities.flatMap(u=>{let[p,f]=[u.get("Obstacle"),S(i,u)];return p&&f?ct("3d",p,f):[]}),d=u=>i.status==="\
playing"&&i.pulse(u);return i.on("tick",()=>{r=[...n("3d",i.resource("CurrentMap")),...c()].filter(f=>!f.isFloor);let[u,p]=e.stick(S(i,i.body)?.at);i.setInput({walk:[u,-p],aim:e.pointer&&l(t.toRoom(e.
pointer))})}),i.predict(({pose:u,input:p,seconds:f})=>{if(!p)return;let[[v,A,E],P]=[u.position,Xn*f/Math.max(127,Math.hypot(...p.walk))],g=[v+p.walk[0]*P,-E-p.walk[1]*P];for(let w of A<1.5?r:[])je(w,g)<
le&&(g=jt(Ye(w,g),g,w.radius+le));u.position=[g[0],A,-g[1]],p.aim&&(u.rotation=Y(1,Math.atan2(g[0]-p.aim[0],-g[1]-p.aim[2])))}),i.onMessage("ShotResult",({is_hit:u})=>u&&(a=performance.now())),e.walkButton=
2,e.onKey=u=>u==="Space"?d("Jump"):s=He[Number(u.replace("Digit",""))-1]??s,e.onTap=u=>{let p=S(i,i.body)?.at;if(!p||i.body?.get("Weapon")?.reloading)return;let[f,,v]=l(jt(p,u,Ve));d({Fire:[s,[f,ue,v]]});
let A=0;for(;A<Ve&&r.every(E=>je(E,jt(p,u,A))>0);)A+=.2;s!=="Launcher"&&(o={from:p,to:jt(p,u,A),at:performance.now()})},{hints:["WASD or the right button to move, click to fire, space to jump, 1 to 3 \
for weapons","Drag to move, tap to fire"],draw(){let u=O(i),[{clientWidth:p,clientHeight:f},[v,A]]=[t.canvas,S(i,i.body)?.at??[0,0]],E=p<600?22:32,P=(g,w)=>{let U=Math.max(0,25-E*w/Math.min(p,f)/2);return R(
g,-U,U)};t.begin([P(v,p),P(A,f)],E),n("3d",i.resource("CurrentMap")).forEach(g=>X(t,g)),c().forEach(g=>X(t,g,"#6b5a45")),performance.now()-o.at<140&&t.line(o.from,o.to,performance.now()-a<200?b.bad:b.
gold,2);for(let g of i.entities){let[w,U,tt]=[S(i,g),g.get("Crate"),g===i.body];if(w&&U&&t.box(w,1,1,`hsl(${U.hue+30} 32% 48%)`),w&&g.has("Rocket")&&t.disc(w.at,.18,b.bad),!w||!g.isBody)continue;let[[
k,W],ht,de]=[w.at,(g.get("Health")??0)/100,tt?b.text:I(g.owner??0)];t.disc(w.at,le+.1*Math.max(0,(g.pose?.position[1]??0)-ue),de),t.line(w.at,[k+.85*Math.cos(w.angle),W+.85*Math.sin(w.angle)],de,4),t.
line([k-.6,W+.95],[k+.6,W+.95],b.wall,3),t.line([k-.6,W+.95],[k-.6+1.2*ht,W+.95],ht>.3?b.accent:b.bad,3),t.label(tt?"you":u.get(g.owner??0)??"",w.at,1.1)}},panel(){let[u,p]=[i.resource("Round"),O(i)],
f=We(Math.max(0,Number(u?.ends_at??0)-i.viewTick)/i.tickRate),v={Waiting:"Waiting for players",Playing:`Round ${u?.number} \xB7 ${f}`,Break:`Next round in ${f}`,Over:"The match is over"},E=i.entities.
flatMap(P=>P.player?{seat:P.player.seat,kills:P.get("Record")?.kills??0}:[]).sort((P,g)=>g.kills-P.kills||P.seat-g.seat).filter(({seat:P},g)=>g<5||P===i.seat);return[h("h2",null,v[u?.phase??"Waiting"]),
h("ul",null,E.map(({seat:P,kills:g})=>h("li",{class:P===i.seat&&"own"},h("span",null,p.get(P)),g)))]},tools:()=>[He.map(u=>C(u,()=>s=u,u===s?".primary":"")),C("Jump",()=>d("Jump"))]}}var[pt,ts]=[8,6];function Je({client:i,painter:t,controls:e}){let n=()=>i.body?.get("Score")??0,s=()=>((i.seat??0)+n())%2===0?1:-1;i.on("tick",()=>{let[a,l]=e.stick(S(i,i.body)?.at);i.setInput({across:a,
along:l})});let[r,o]=[n(),!1];return i.predict(({pose:a,input:l,seconds:c})=>{if(r!==n()&&([r,o]=[n(),!0]),!l||l.across===0&&l.along===0)return;o&&=l.across*s()<0;let d=Math.atan2(l.along,o?-l.across:
l.across);a.position=F(a.position,[Math.cos(d),Math.sin(d),0],ts*c),a.rotation=Y(2,d)}),{hints:["Run to the lit line with WASD or the arrows, or hold the mouse","Drag to run to the lit line"],draw(){let[
a,l]=[S(i,i.body),i.resource("Lane")?.length??0],[c,d]=a?.at??[0,0];t.begin([Math.sign(c)*Math.max(0,Math.abs(c)-pt),d],2*pt+3),t.box({at:[0,l/2],angle:0},2*pt,l,b.floor);for(let u of[-1,1])t.line([u*
pt,d-99],[u*pt,d+99],u===s()?b.accent:b.wall,4);for(let u of i.entities){let p=S(i,u);p&&t.arrow(p,.28,I(u.owner??0))}a&&(t.disc(a.at,.6,b.text,2),t.arrow(a,.42,b.text),t.label("you",a.at,.7))},panel:()=>[
h("h2",null,`${n()} crossings`),h("p.dim",null,`${i.entities.filter(a=>a.isBody).length} runners in view`)]}}var[K,es,Qe]=[12,6,.9];function ze({client:i,painter:t,controls:e}){let n=new Set;return i.on("tick",()=>{let s=S(i,i.body)?.at;i.setInput(e.stick(s));for(let r of i.entities.filter(o=>o.has("Coin")&&
!n.has(o))){let o=S(i,r);!s||!o||L(s,o.at)>Qe||(n.add(r),i.call("PickUp",r.id).catch(()=>{}).finally(()=>setTimeout(()=>n.delete(r),200)))}}),i.predict(({pose:{position:s},input:r,seconds:o})=>{let[a,
l]=r??[0,0],c=es*o/Math.max(127,Math.hypot(a,l));[s[0],s[1]]=[R(s[0]+a*c,-K,K),R(s[1]+l*c,-K,K)]}),{hints:["Walk over coins with WASD or the arrows, or hold the mouse","Drag to walk over coins"],draw(){
let s=O(i);t.begin([0,0],2*K+2,2*K+5),t.box({at:[0,0],angle:0},2*K+1,2*K+1,"#16291f");for(let r of i.entities){let[o,a]=[S(i,r)?.at,r===i.body];o&&(r.has("Coin")&&t.disc(o,.18,b.gold),r.isBody&&t.disc(
o,.42,a?b.text:I(r.owner??0)),a&&t.disc(o,Qe,b.text,1.5),(a||r.isBody&&s.size<=16)&&t.label(a?"you":s.get(r.owner??0)??"",o,a?1:.5))}},panel(){let s=o=>C("Give 1",()=>{i.call("Give",{seat:o,coins:1}).
catch(M)},".small"),r=[...O(i)].filter(([o])=>o!==i.seat);return[h("h2",null,`${i.player?.get("Purse")?.coins??0} coins`),h("p.dim",null,"Your purse is saved."),h("ul.scroll",null,r.map(([o,a])=>h("li",
null,h("span",null,a),s(o))))]}}}function Ze(i,t){return i.entities.flatMap(({id:e,pose:n,isBody:s,owner:r,components:o})=>n?{id:e,...Vt(t,n),seat:s?r:null,components:o}:[])}var Yt=class{box=[1/0,-1/0,1/0,-1/0];frame(t,e,n){let[s,r,o,
a]=this.box;for(let{at:[c,d]}of[...n,...e.filter(({seat:u})=>n.length===0||u!==null)])[s,r,o,a]=[Math.min(s,c),Math.max(r,c),Math.min(o,d),Math.max(a,d)];this.box=[s,r,o,a];let l=s>r?[0,0]:[(s+r)/2,(o+
a)/2];t.begin(l,Math.max(6,r-s)*1.15,Math.max(6,a-o)*1.15)}};function Xe(i,t,e,n,s,r){let o=Math.min(14,Math.max(4,.55*i.scale))/i.scale;n.forEach(l=>X(i,l));let a=e.filter(l=>l.seat!==null);for(let l of e.
filter(({seat:c})=>c===null))"Obstacle"in l.components?X(i,ct(t,l.components.Obstacle,l),b.dim):i.box(l,o*1.2,o*1.2,b.dim);for(let l of a)i.arrow(l,o,I(l.seat??0));for(let{at:l,seat:c}of a)c===r&&i.disc(
l,o*1.6,b.text,1.5),(c===r||a.length<=24)&&i.label(s.get(c??0)?.slice(0,20)??"",l,o*1.8)}var ns=100;function Gt(i){let t=h("div.lines",{role:"log"});return i.onMessage("Line",n=>{let{name:s,text:r,is_ai:o}=n;t.append(h("p",null,h("b",null,h("bdi",null,s),o&&" (AI)")," ",r)),t.children.length>
ns&&t.firstChild?.remove(),t.scrollTop=t.scrollHeight}),h("div.panel.chat",null,t,lt(".row",({text:n},s)=>{n&&i.say(n).catch(M),s.reset()},h("input",{name:"text",placeholder:"Say something","aria-labe\
l":"Chat",maxlength:200})))}function tn({client:i,painter:t,maps:e},n){let[s,r]=[new Yt,"This page only shows this game. Its own page can import /heronry.js"];return{hints:[r,r],extra:n.includes("Line")&&n.includes("Say")?Gt(i):
void 0,draw(){let o=i.space??"2d",[a,l]=[Ze(i,o),e(o,i.resource("CurrentMap"))];s.frame(t,a,l),Xe(t,o,a,l,O(i),i.seat)},panel:()=>[h("h2",null,`${i.roster.length} players`),h("p.dim",null,`${i.entities.
length} entities in view`)]}}var $=5,en={Board:"#8a6f4d",Die:"#f1ece2",Pawn:"#7fb2f0",Ball:"#ff8f70",Coin:b.gold,Crown:"#c79bf2"},ss={Board:"",Die:"\u2684",Pawn:"\u265F",Ball:"",Coin:"\xA2",Crown:"\u265B"},nn=i=>`${"A 2 3 4 5 6 7\
 8 9 10 J Q K".split(" ")[i%13]}${"\u2660\u2665\u2666\u2663"[Math.floor(i/13)]}`,ce=([i,t])=>({position:[R(i,-$,$),R(t,-$,$),0],rotation:[0,0,0,1]});function sn({client:i,painter:t,controls:e}){let n=[
0,0],s=null,r=u=>i.entities.filter(p=>p.has("Card")&&p.owner===u),o=u=>{if(n=u,i.status==="playing")for(let p of[i.body,s])p&&i.entity(p.id)&&i.writePose(p,ce(u))},a=()=>{let u=i.entities.flatMap(f=>{
let v=S(i,f);return v&&!f.isBody?{...v,entity:f}:[]}),p=De(n,.5,u)?.entity;s=p??null,!(!p||p.owner===i.seat)&&i.claim(p).catch(f=>{s===p&&(s=null),M(f)})},l=()=>{s?.has("Piece")&&i.release(s).catch(()=>{}),
s=null},c=({offsetX:u,offsetY:p})=>t.toRoom([u,p]);t.canvas.addEventListener("pointermove",u=>o(c(u))),t.canvas.addEventListener("pointerdown",u=>(o(c(u)),a()));for(let u of["pointerup","pointercancel"])
t.canvas.addEventListener(u,l);e.onKey=u=>u==="Space"&&(s?l():a()),i.on("tick",()=>{let[u,p]=e.keyed;(u||p)&&o(ce([n[0]+u*.15,n[1]+p*.15]).position.slice(0,2))}),i.consent(async(u,p)=>await ut(`${O(i).
get(p)} asks for your ${u?.get("Piece")?.toLowerCase()??"card"}`,"Give it")!==null),i.onMessage("Played",({seat:u,face:p})=>u===i.seat&&M(`You played ${nn(p)}`));let d=async()=>{let u=(await ut("Put a\
 note on the table","Add",{text:["Text",""]}))?.text;u&&i.spawn("Note",u.slice(0,140),{pose:ce([Math.random()*6-3,Math.random()*3+1])})};return{hints:["Drag pieces, or move with the arrows and hold on\
e with space","Drag the pieces"],extra:Gt(i),draw(){let u=O(i);t.begin([0,-.5],2*$+1.2,2*$+2.4),t.box({at:[0,0],angle:0},2*$+.8,2*$+.8,"#173a30");for(let p of i.entities.sort((f,v)=>Number(f.isBody)-Number(
v.isBody))){let[f,v,A,E]=[S(i,p),p.get("Piece"),p.get("Note"),I(p.owner??0)];f&&(v==="Board"||v==="Die"?t.box(f,v==="Die"?.4:.7,v==="Die"?.4:.7,en[v]):v&&t.disc(f.at,.22,en[v]),v&&p.owner!==null&&t.disc(
f.at,.34,E,2),v&&t.scale>45&&t.label(ss[v],f.at,0,"#14222a",18),A!==void 0&&t.label(A,f.at,0,b.gold,13),p.isBody&&t.arrow({...f,angle:2.1},.14,E),p.isBody&&p!==i.body&&t.label(u.get(p.owner??0)??"",f.
at,.16,E,11))}},panel:()=>[h("h2",null,"Cards in hand"),h("ul.scroll",null,[...O(i)].map(([u,p])=>h("li",{class:u===i.seat&&"own"},h("span",null,p),r(u).length)))],tools:()=>[r(i.seat).map(u=>C(nn(u.get(
"Face")??0),()=>{i.call("Play",u.id).catch(M)},".face")),C("Draw",()=>{i.call("Draw",null).catch(M)},".primary"),C("Note",()=>{d().catch(M)})]}}var an=new Map([["crowd",{about:"Cross the lane among hundreds of runners.",mark:"Lane",start:Je}],["arena",{about:"A shooter with rounds, rockets and cover, seen from above.",mark:"Rocket",start:Ge}],
["tabletop",{about:"Pieces, private cards, notes and chat on a shared table.",mark:"Piece",start:sn}],["homestead",{about:"Gather and give coins in a world that is still there tomorrow.",mark:"Purse",
start:ze}]]),pe="heronry name",he=i=>`/?${new URLSearchParams(Object.entries(i).filter(t=>t[1]!==null))}`;async function is(){let{games:i,room:t}=await B("/games"),e=s=>localStorage.setItem(pe,s.target.
value),n=i.map(({name:s,queues:r})=>h("section.card.stack",null,h("h2",null,s),h("p.dim.grow",null,an.get(s)?.about??"Take a seat and look around."),h("div.row",null,h("a.button.primary",{href:he({game:s,
room:t}),"aria-label":`Play ${s}`},"Play"),r.map(o=>h("a.button",{href:he({game:s,queue:o})},`Queue: ${o}`)))));document.body.replaceChildren(h("header",null,Kt("/"),h("a.push",{href:"/admin"},"Dashbo\
ard")),h("main.narrow.stack",null,h("h1",null,"Pick a game"),lt("",()=>{},h("label",null,"Your name",h("input",{maxlength:32,placeholder:"guest",value:localStorage.getItem(pe)??"",oninput:e}))),h("div\
.cards",null,n)))}function rn(i){let t={joining:"Joining\u2026",queued:"Looking for a match\u2026",in_line:`The room is full. You are number ${i.place} in line.`,resuming:"Reconnecting\u2026"};if(i.status===
"playing")return null;let e=h("div.row",null,i.ending&&C("Play again",()=>location.reload(),".primary"),h("a.button",{href:"/",onclick:()=>i.leave()},"All games"));return h("div.card.stack",{role:"ale\
rt"},h("h2",null,i.status==="ended"?"Not playing":t[i.status]),i.ending&&h("p",null,i.ending.message),e)}async function rs(i,t){let[{types:e,topics:n},s]=await Promise.all([B(`/schema/${encodeURIComponent(
i)}`),Be(i)]),r={game:i,room:t.get("room")??void 0,queue:t.get("queue")??void 0,name:localStorage.getItem(pe)||"guest",keep:i==="homestead"?"browser":"tab"},o=new at(r);Object.assign(window,{client:o});
let a=async()=>{let k=new URL(he({game:i,room:o.room}),location.href).href;if(!isSecureContext)return void await ut("Share this room","Done",{link:["Link",k]});await navigator.clipboard.writeText(k),M(
"The link to this room is copied.")},[l,c,d,u,p,f,v]=["canvas","span.title","span.meters.push","div.panel","aside","div.tools","div.curtain"].map(k=>h(k)),A=Object.assign(Kt("/"),{onclick:()=>o.leave()});
document.title=`${i} \xB7 Heronry`,document.body.className="playing",document.body.replaceChildren(h("header",null,A,c,d,C("Share",()=>{a().catch(M)})),h("div.stage",null,l,p,f,v)),o.on("status",()=>Q(
v,rn(o)));for(let k of["notice","announcement"])o.on(k,M);if(Q(v,rn(o)),await o.ready.catch(()=>{}),o.ending)return;let[E,P]=[new $t(l),an.get(i)],g={client:o,painter:E,controls:new Ht(E),maps:s},w=e.
some(({name:k})=>k===P?.mark)&&P?P.start(g):tn(g,n.map(({schema:k})=>k.name));p.append(u,w.extra??""),E.animate(()=>w.draw());let U=[{at:performance.now(),bytes:o.bytesReceived}],tt=()=>{let k={at:performance.
now(),bytes:o.bytesReceived},[W=k]=U.push(k)>10?U.splice(0,1):U,ht=o.roundTripMs===null?"\u2013":Math.round(o.roundTripMs);Q(c,`${i} \xB7 ${o.room}`),Q(d,`${ht} ms \xB7 ${Fe((k.bytes-W.bytes)*1e3/(k.at-
W.at||1))}/s`),Q(u,w.panel()),Q(f,h("div.row",null,w.tools?.()),h("p.dim",null,w.hints[Number(matchMedia("(pointer: coarse)").matches)]))};tt(),setInterval(tt,200)}var ln=new URLSearchParams(location.
search),on=ln.get("game");(on===null?is():rs(on,ln)).catch(i=>{if(!(i instanceof m))throw i;document.body.replaceChildren(h("header",null,Kt("/")),h("main.narrow.stack",null,h("h1",null,"Not playing"),
h("p",null,i.message),h("a",{href:"/"},"All games")))});
