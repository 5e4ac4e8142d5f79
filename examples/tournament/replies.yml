slogans:
  - {slogan: Steep dreams are made of this.}
  - {slogan: Take a quiet minute.}
  - {slogan: Wake up loud.}
matches:
  - {winner: B}
  - {winner: A}
