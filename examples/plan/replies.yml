plan:
  - {tasks: [Book a hall, Send invitations]}
estimates:
  - {hours: 0}
  - {hours: 2}
  - {hours: 3}
